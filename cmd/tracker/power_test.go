package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestImpossiblePowerIsDroppedAndCounted(t *testing.T) {
	n := newNode(t)
	n.play("gpu power=300,300,300,300,300,2900,300,800 burst=2900\nproc pid=11")
	tracker := n.record("-a", "--buffers")
	n.awaitRows(3, "event~power_dropped")
	n.awaitRows(1, "note~buffered_power_W")
	tracker.stop()

	rows := n.log()
	dropped := rows.where("event~power_dropped")
	n.wantAll(dropped, "polls=1", "power_max_W=", "used_gpu_memory_MiB=100")
	count := fmt.Sprintf("left out %d power readings", len(dropped))
	n.wantAll(rows.where("event~stop"), "note~"+count)
	tracker.wantSaid(1, count)
	tracker.wantSaid(0, "cannot read power_usage")
	// A board does pass its limit of 700 W a little.
	n.wantNear("the reader's maximum", n.report("log.csv").GPUs[0].Power.Max, 800, 0)
}

func TestPowerThatStaysImpossibleIsUnknown(t *testing.T) {
	const reason = "the sensor reads far above the power limit"
	t.Parallel()
	t.Run("from the start", func(t *testing.T) {
		n := newNode(t)
		n.play("gpu power=590 limit=35\nproc pid=11")
		tracker := n.record("-a", "-m", "gpu_power_instant", "--", "sleep", "1")
		tracker.wantExit(0)
		rows := n.log()
		n.wantAll(rows, "power_mean_W=", "used_power_W=", "gpu_power_instant_W=")
		n.wantAll(rows[:1], "note~power_usage, energy_counter ("+reason)
		tracker.wantSaid(1, "energy: unknown")
		n.checked("power_usage +no: " + reason)
	})
	t.Run("later", func(t *testing.T) {
		n := newNode(t)
		n.play("gpu")
		tracker, stdin := n.wrap("cat")
		n.awaitRows(2)
		n.play("gpu power=2900")
		n.awaitRows(1, "event~unavailable", "note~"+reason)
		stdin.Close()
		tracker.wantExit(0)
		n.wantDistinct(n.log(), "power_max_W", "100", "")
		tracker.wantSaid(1, "it is known for only")
		tracker.wantSaid(1, "cannot read power_usage: "+reason)
	})
}

func TestPowerFollowsALimitThatIsRaised(t *testing.T) {
	n := newNode(t)
	n.play("gpu power=190 limit=200")
	tracker := n.recordWithoutRegularRows()
	n.play("gpu power=690 limit=700")
	tracker.stop()
	n.wantAll(n.log().where("event~stop"), "power_max_W=690", "event=stop")
}

// markFile opens the file from which the running tracker takes its marks.
func (n *node) markFile() *os.File {
	paths, _ := filepath.Glob(n.path("marks/*.marks"))
	if len(paths) == 0 {
		n.Fatal("the tracker has no mark file")
	}
	file, err := os.OpenFile(paths[0], os.O_WRONLY|os.O_APPEND, 0)
	n.must(err)
	n.Cleanup(func() { file.Close() })
	return file
}

func TestPhasesShorterThanThePollGetTheirOwnEnergy(t *testing.T) {
	const cycles, period, lowTime = 7, 500 * time.Millisecond, 200 * time.Millisecond
	n := newNode(t)
	n.play("gpu power=100,600 cycle=200,300\nproc pid=11")
	tracker := n.tracker("-a", "-o", "log.csv")
	n.awaitRows(1)
	marks := n.markFile()
	markAt := func(at time.Time, phase string) {
		time.Sleep(time.Until(at))
		fmt.Fprintln(marks, phase)
		// Two marks that a busy tracker finds together would make one phase.
		n.awaitRows(1, "note~phase "+phase+" begins")
	}
	start := time.Now().Truncate(period).Add(period)
	for i := range cycles {
		markAt(start, fmt.Sprint("low", i))
		markAt(start.Add(lowTime), fmt.Sprint("high", i))
		start = start.Add(period)
	}
	markAt(start, "end")
	tracker.stop()

	// A busy machine delivers marks late, so each phase is held to the energy between its own ends.
	joulesUntil := func(at time.Time) float64 {
		cycle := at.Truncate(period)
		low := min(at.Sub(cycle), lowTime)
		high := at.Sub(cycle) - low
		return 200*float64(cycle.Sub(start)/period) + 100*low.Seconds() + 600*high.Seconds()
	}
	for _, kind := range []string{"low", "high"} {
		var errors []float64
		for i := range cycles {
			phase := n.report("log.csv", "--phase", fmt.Sprint(kind, i))
			want := joulesUntil(phase.End) - joulesUntil(phase.Start)
			errors = append(errors, 3600*phase.Totals.EnergyWh-want)
		}
		slices.Sort(errors)
		n.wantNear("the median error in joules of a "+kind+" phase", errors[cycles/2], 0, 15)
	}
}

func TestTightLoopOfMarksSeldomReadsTheCounter(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	tracker := n.tracker("-o", "log.csv")
	n.awaitRows(1)
	marks := n.markFile()
	for i := range 1000 {
		fmt.Fprintln(marks, i)
		time.Sleep(time.Millisecond)
	}
	tracker.stop()
	// The spans of a busy machine can be long enough to earn a reading.
	var short, read int
	for _, r := range n.log().where("event=mark", "polls=1") {
		if r.number("span_s") < 0.05 {
			short++
			if r["energy_counter_J"] != "" {
				read++
			}
		}
	}
	if short == 0 || read > 2+short/10 {
		t.Errorf("the counter was read at %d of %d marks", read, short)
	}
}

func TestModuleOfTwoGPUsCountsOnce(t *testing.T) {
	// Each GPU draws 200 W, and reports 900 W for its module.
	const gpu = "gpu name=GB200 power=200 module=700 serial=%d\n"
	t.Parallel()
	for name, c := range map[string]struct {
		gpus        string
		carriers    []string
		moduleWatts float64
		note        string
	}{
		"both modules":        {"0-3", []string{"0", "2"}, 1800, "logged with GPU 2"},
		"one module":          {"2,3", []string{"2"}, 900, "logged with GPU 2"},
		"a module and a half": {"1-3", nil, 0, "records only one GPU of some module"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.play(strings.Repeat(gpu, 4), 1, 1, 2, 2)
			tracker := n.record("-g", c.gpus, "--", "sleep", "2")
			tracker.wantExit(0)
			rows := n.log()
			n.wantDistinct(rows.where("event~start", "module_energy_counter_J~0"), "gpu_index", c.carriers...)
			n.wantAll(rows.where("event~start", "gpu_index=3"), "note~"+c.note)

			reader := n.command(builtReader(n), "--format", "json", "--no-plots", "log.csv").start()
			reader.wantExit(0)
			var got struct {
				Totals struct {
					ModuleWh float64 `json:"module_energy_Wh"`
				}
			}
			n.must(json.Unmarshal([]byte(reader.stdout.String()), &got))
			hours := (rows[len(rows)-1].number("unix_time_s") - rows[0].number("unix_time_s")) / 3600
			want := c.moduleWatts * hours
			n.wantNear("the reader's module energy", got.Totals.ModuleWh, want, want/5)
			var closingWh float64
			if match := regexp.MustCompile(`module energy: ([\d.]+) Wh`).FindStringSubmatch(tracker.stderr.String()); match != nil {
				closingWh, _ = strconv.ParseFloat(match[1], 64)
			}
			n.wantNear("the closing lines' module energy", closingWh, want, want/5)
		})
	}
}
