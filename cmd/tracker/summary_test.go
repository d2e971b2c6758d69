package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gputrack/internal/energy"
	"gputrack/internal/metric"
	"gputrack/internal/tracker/gpu"
	"gputrack/internal/tracker/record"
)

func TestClosingLinesKeepTheModulesEnergyApart(t *testing.T) {
	n := newNode(t)
	n.play("gpu name=GH200 module=400\ngpu stuck=1")
	tracker, _ := n.wrap("sleep 1.5")
	tracker.wantExit(0)
	tracker.wantSaid(1, "tracker: module energy: ")
	tracker.wantSaid(1, "the energy counter cannot be right")
}

func TestClosingLineChargesOnlyTheGPUsThatTheCommandUsed(t *testing.T) {
	t.Parallel()
	// A batch job also pays for its idle GPU, but never for a colleague's.
	for job, charged := range map[string][]string{"": {"0"}, "7": {"0", "1"}} {
		t.Run("job "+job, func(t *testing.T) {
			n := newWorkstation(t)
			n.env = []string{"SLURM_JOB_ID=" + job}
			n.play("gpu power=360\ngpu power=60\ngpu power=700\nproc gpu=2 pid=%d", n.colleague())
			tracker, _ := n.wrap("./sim a 1000")
			n.awaitRows(10, "process_peak_MiB=1000")
			n.finishSim("a", 1000)
			tracker.wantExit(0)
			var wattHours float64
			_, line, _ := strings.Cut(tracker.stderr.String(), "energy: ")
			fmt.Sscan(line, &wattHours)
			rows := n.log()
			// A busy machine reads a counter well after the time of its row, so the counters say what is due.
			var joules float64
			for _, index := range charged {
				own := rows.where("gpu_index=" + index)
				joules += own[len(own)-1].number("energy_counter_J") - own[0].number("energy_counter_J")
			}
			n.wantNear("the energy in J", wattHours*3600, joules, joules/50)
			tracker.wantSaid(0, "GPUs that report it")
		})
	}
}

func TestClosingLinesHaveEachFigureInItsPlace(t *testing.T) {
	totals := record.Totals{
		Duration: 90*time.Second + 400*time.Millisecond,
		Devices:  []record.DeviceTotals{{PeakMiB: 2048, PeakDeviceMiB: 3000, Used: true}},
		Host: metric.Values{
			metric.CPU.Name: 15.12, metric.CPUAllowed.Name: 96,
			metric.HostMemory.Name: 1700, metric.HostMemoryLimit.Name: 9800,
		},
	}
	lines := new(options).summarize(totals, []string{"a.csv", "b.csv", "c.csv"})
	for _, want := range []string{
		"recorded 1 GPU for 1m30s",
		"peak memory: 2048 MiB on GPU 0",
		"host: 15.1 of 96 cores on average; memory up to 1700 of 9800 MiB",
		"logs: 3 files, from a.csv to c.csv",
	} {
		if !slices.Contains(lines, want) {
			t.Errorf("no %q in %q", want, lines)
		}
	}
}

// usageOf gives a board some hours at each power, of which NaN is unknown.
func usageOf(wattsByHour ...float64) (usage energy.Usage) {
	var meter energy.Meter
	for _, watts := range wattsByHour {
		span := energy.Span{Length: time.Hour.Microseconds(), Polls: 1, Watts: watts, Limit: math.NaN(), Counter: math.NaN()}
		meter.Add(&usage, &span)
	}
	meter.Break()
	return usage
}

func TestClosingLineSaysWhatItsEnergyCovers(t *testing.T) {
	board := func(uuid string, used bool, wattsByHour ...float64) record.DeviceTotals {
		return record.DeviceTotals{Info: gpu.Info{UUID: uuid}, Used: used, Usage: usageOf(wattsByHour...)}
	}
	type devices = []record.DeviceTotals
	const whole = ", for the whole boards, idle time included"
	nan := math.NaN()
	for name, c := range map[string]struct {
		devices devices
		inJob   bool
		want    string
	}{
		"an idle GPU":           {devices{board("a", true, 300), board("b", false, 100)}, false, "300 Wh" + whole},
		"an idle GPU of a job":  {devices{board("a", true, 300), board("b", false, 100)}, true, "400 Wh" + whole},
		"instances of a board":  {devices{board("a", true, nan), board("a", true, 300), board("a", true, 200)}, true, "300 Wh" + whole},
		"a GPU without a meter": {devices{board("a", true, 300), board("b", true, nan)}, true, "300 Wh on the 1 of 2 GPUs that report it" + whole},
		"a meter that fails":    {devices{board("a", true, 300, nan, nan, nan)}, true, "300 Wh" + whole + "; it is known for only 25% of the time"},
		"no meter":              {devices{board("a", true, nan)}, true, "unknown, as neither power nor the energy counter could be read"},
		"no process":            {devices{board("a", false, 100)}, false, "unknown, as no tracked process was seen; all GPUs together took 100 Wh" + whole},
		"only other users":      {devices{{OnlyOthers: true}}, true, "unknown, as only other users' processes were seen on the GPUs"},
	} {
		if got := energyLines(c.devices, c.inJob); !slices.Equal(got, []string{"energy: " + c.want}) {
			t.Errorf("%s gives %q, want %q", name, got, c.want)
		}
	}
}

func TestClosingLineHasTheHighestPeakThatIsKnown(t *testing.T) {
	const unknown = "unknown, as no tracked process was seen holding any"
	nan := math.NaN()
	for want, peaks := range map[string]struct{ tracked, whole [3]float64 }{
		"30 MiB on GPU 1": {[3]float64{nan, 30, 20}, [3]float64{90, 40, 40}},
		"0 MiB on GPU 2":  {[3]float64{nan, nan, 0}, [3]float64{90, 40, 40}},
		unknown + "; all processes together had 90 MiB on GPU 1": {[3]float64{nan, nan, nan}, [3]float64{40, 90, nan}},
		unknown: {[3]float64{nan, nan, nan}, [3]float64{nan, nan, nan}},
	} {
		var devices []record.DeviceTotals
		for i := range peaks.tracked {
			devices = append(devices, record.DeviceTotals{Info: gpu.Info{Index: i}, PeakMiB: peaks.tracked[i], PeakDeviceMiB: peaks.whole[i]})
		}
		if got := peakMemory(devices); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
