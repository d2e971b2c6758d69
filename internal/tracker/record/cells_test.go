package record

import (
	"math"
	"slices"
	"testing"
	"time"

	"gputrack/internal/csvlog"
	"gputrack/internal/metric"
	"gputrack/internal/tracker/gpu"
	"gputrack/internal/tracker/proc"
)

func TestEachFigureOfASpanHasItsOwnCell(t *testing.T) {
	g := newRig(time.Minute, 3*time.Second)
	g.Host, g.Label = "n1", "study"
	g.Job, g.Rank = "42", "3"
	g.JobRestarts, g.JobEnd = "2", "1900000000"
	g.JobNodes = 6
	g.TrackerID = "t1"
	g.Select = func(pid int) (*proc.Process, bool) {
		return &proc.Process{ID: proc.ID{PID: pid}, User: "ann", Name: "sim", Job: "42", Rank: "5"}, true
	}
	info := gpu.Info{Index: 4, UUID: "GPU-a", MIGUUID: "MIG-b", Name: "H100"}
	g.Devices = []gpu.Device{scriptedGPU{info, func(second int, _ gpu.Request, r *gpu.Reading) {
		// The second row covers the values 1, 5 and 3, whose mean is 3 and whose deviation is 2.
		x := []float64{9, 1, 5, 3}[second]
		r.Processes = append(r.Processes, gpu.Process{PID: 7, MemoryMiB: 100 * x}, gpu.Process{PID: 8, MemoryMiB: 10 * x})
		r.MemoryMiB = 1000 * x
		r.CapacityMiB, r.UsableMiB = 16000, 15500
		r.PowerW, r.PowerLimitW = 50*x, 700
		r.UtilPercent = 4 * x
		r.EnergyJ = 9000 + 150*float64(second)
		r.Metrics[0], r.Metrics[1] = 60+x, 1400+x
	}}}
	rows, _ := g.run(t)
	wantOutline(t, rows, "0-0/1 start", "0-0/1 start", "3-3/3 stop", "3-3/3 stop")
	for column, want := range map[string]string{
		"host": "n1", "label": "study", "tracker_id": "t1",
		"job_id": "42", "job_nodes": "6", "job_restarts": "2", "job_end_unix_s": "1900000000",
		"gpu_index": "4", "gpu_uuid": "GPU-a", "mig_uuid": "MIG-b", "gpu_name": "H100",
		"pid": "7", "user": "ann", "process_name": "sim", "rank": "5", "process_polls": "3",
		"used_gpu_memory_MiB": "300", "process_peak_MiB": "500", "process_mean_MiB": "300", "process_std_MiB": "200",
		"tracked_min_MiB": "110", "tracked_peak_MiB": "550", "tracked_mean_MiB": "330", "tracked_std_MiB": "220",
		"gpu_memory_used_MiB": "3000", "gpu_memory_peak_MiB": "5000", "gpu_memory_mean_MiB": "3000", "gpu_memory_std_MiB": "2000",
		"gpu_memory_total_MiB": "16000", "gpu_memory_usable_MiB": "15500",
		"used_power_W": "150", "power_min_W": "50", "power_max_W": "250", "power_mean_W": "150", "power_std_W": "100",
		"power_limit_W": "700", "energy_counter_J": "9450", "module_energy_counter_J": "",
		"GPU_Util_%": "12", "util_mean_percent": "12",
		"temperature_C": "63", "temperature_max_C": "65", "clock_sm_MHz": "1403",
	} {
		wantColumn(t, rows[2:3], column, want)
	}
}

func TestLastPollsCellsAreNotTheMeans(t *testing.T) {
	g := newRig(time.Minute, 2*time.Second)
	g.read = func(poll int, _ time.Time, r *gpu.Reading) {
		x := []float64{9, 5, 1}[poll]
		r.Processes = append(r.Processes, gpu.Process{PID: 7, MemoryMiB: 100 * x})
		r.MemoryMiB = 1000 * x
		r.PowerW = 50 * x
		r.UtilPercent = 4 * x
	}
	rows, _ := g.run(t)
	wantColumn(t, rows, "used_gpu_memory_MiB", "900", "100")
	wantColumn(t, rows, "gpu_memory_used_MiB", "9000", "1000")
	wantColumn(t, rows, "gpu_memory_mean_MiB", "9000", "3000")
	wantColumn(t, rows, "used_power_W", "450", "50")
	wantColumn(t, rows, "GPU_Util_%", "36", "4")
	wantColumn(t, rows, "util_mean_percent", "36", "12")
}

func TestThrottlingIsTheShareOfPollsUnderALimit(t *testing.T) {
	const idleReason = 1
	g := newRig(time.Minute, 4*time.Second)
	g.read = func(poll int, _ time.Time, r *gpu.Reading) {
		r.Processes = append(r.Processes, gpu.Process{PID: 7})
		r.ThrottleKnown = poll > 0
		r.Throttle = []metric.Throttle{0, metric.ThrottleHWSlowdown, idleReason, 0, metric.ThrottleSWPowerCap}[poll]
	}
	rows, _ := g.run(t)
	wantColumn(t, rows, "throttled_percent", "", "50")
	wantColumn(t, rows, "sw_power_cap", "", "ON")
	wantColumn(t, rows, "hw_slowdown", "", "OFF")
	seen := metric.ThrottleHWSlowdown | metric.ThrottleSWPowerCap | idleReason
	wantColumn(t, rows[1:], "throttle_reasons", seen.String())
}

func TestProcessThatHasLeftKeepsItsPeakButHasNoLastValue(t *testing.T) {
	g := newRig(time.Minute, 3*time.Second)
	g.read = func(poll int, _ time.Time, r *gpu.Reading) {
		r.Processes = append(r.Processes, gpu.Process{PID: 7, MemoryMiB: 100})
		if poll == 1 {
			r.Processes = append(r.Processes, gpu.Process{PID: 8, MemoryMiB: 20})
		}
	}
	rows, _ := g.run(t)
	wantColumn(t, rows, "pid", "7", "7", "8")
	wantColumn(t, rows, "process_polls", "1", "3", "1")
	wantColumn(t, rows, "process_peak_MiB", "100", "100", "20")
	wantColumn(t, rows, "used_gpu_memory_MiB", "100", "100", "")
	wantColumn(t, rows, "used_power_W", "100", "100", "")
	wantColumn(t, rows[2:], "note", "")
}

func TestSpanEndsWhenAReadingBecomesUnknown(t *testing.T) {
	for name, lose := range map[string]func(*gpu.Reading){
		"the process list": func(r *gpu.Reading) { r.ProcessesKnown = false },
		"memory":           func(r *gpu.Reading) { r.MemoryMiB = math.NaN() },
		"power":            func(r *gpu.Reading) { r.PowerW = math.NaN() },
		"utilisation":      func(r *gpu.Reading) { r.UtilPercent = math.NaN() },
		"throttling":       func(r *gpu.Reading) { r.ThrottleKnown = false },
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(time.Minute, 5*time.Second)
			g.read = func(poll int, _ time.Time, r *gpu.Reading) {
				r.MemoryMiB, r.UtilPercent = 10, 50
				r.ThrottleKnown = true
				if poll > 2 {
					lose(r)
				}
			}
			rows, _ := g.run(t)
			wantOutline(t, rows, "0-0/1 start", "2-2/2", "5-3/3 stop")
		})
	}
}

func TestOthersAreCountedWithoutGraphicsProcesses(t *testing.T) {
	g := newRig(time.Minute, 2*time.Second)
	g.Select = func(pid int) (*proc.Process, bool) {
		return &proc.Process{ID: proc.ID{PID: pid}, MaybeOwn: pid > 2}, false
	}
	g.read = func(poll int, _ time.Time, r *gpu.Reading) {
		r.ProcessesKnown = poll > 0
		if poll == 1 {
			r.Processes = []gpu.Process{{PID: 1}, {PID: 2}, {PID: 3}, {PID: 4, GraphicsOnly: true}}
		}
	}
	rows, _ := g.run(t)
	wantColumn(t, rows, "other_processes", "", "3")
	wantColumn(t, rows, "maybe_own_processes", "", "1")
}

func TestThreadsOfAProcessGiveItTheirLargestFigure(t *testing.T) {
	for _, figures := range [][]float64{{100, 300}, {300, 100}, {math.NaN(), 300}, {300, math.NaN()}} {
		var p poll
		for _, mib := range figures {
			p.addTracked(sighting{&proc.Process{ID: proc.ID{PID: 7}}, gpu.Process{MemoryMiB: mib}})
		}
		if len(p.tracked) != 1 || p.tracked[0].MemoryMiB != 300 {
			t.Errorf("%v MiB give %v", figures, p.tracked)
		}
	}
}

func TestReportOfWorkIsInOneRowWithItsAge(t *testing.T) {
	g := newRig(5*time.Second, 10*time.Second)
	g.read = idle
	g.TakeWork = func(at time.Time) csvlog.Work {
		second := at.Sub(epoch).Seconds()
		if !slices.Contains([]float64{1, 3}, second) {
			return csvlog.Work{}
		}
		return csvlog.Work{Done: 100 * second, Unit: "steps", At: at.Add(-time.Second / 2)}
	}
	rows, _ := g.run(t)
	wantColumn(t, rows, "work_done", "", "300", "")
	wantColumn(t, rows, "work_age_s", "", "2.5", "")
}

func TestTotalsLeaveOutTheTimeOfOtherUsers(t *testing.T) {
	const own, stranger, maybeOwn = 1, 2, 3
	for name, c := range map[string]struct {
		first, second    int // These are the processes in the two halves of the run.
		joules           float64
		used, onlyOthers bool
	}{
		"own":              {first: own, second: own, joules: 1000, used: true},
		"own, then others": {first: own, second: stranger, joules: 500, used: true},
		"maybe own":        {first: maybeOwn, second: maybeOwn, joules: 1000},
		"only others":      {first: stranger, second: stranger, onlyOthers: true},
	} {
		g := newRig(5*time.Second, 10*time.Second)
		g.Select = func(pid int) (*proc.Process, bool) {
			return &proc.Process{ID: proc.ID{PID: pid}, MaybeOwn: pid == maybeOwn}, pid == own
		}
		g.read = func(poll int, _ time.Time, r *gpu.Reading) {
			r.MemoryMiB = 900 - float64(poll)
			r.Processes = []gpu.Process{{PID: c.first}}
			if poll > 5 {
				r.Processes[0].PID = c.second
			}
		}
		_, totals := g.run(t)
		got := totals.Devices[0]
		if got.Used != c.used || got.OnlyOthers != c.onlyOthers {
			t.Errorf("%s: used is %v, and only others is %v", name, got.Used, got.OnlyOthers)
		}
		if !c.onlyOthers && got.Usage.Joules() != c.joules {
			t.Errorf("%s: %v J, want %v", name, got.Usage.Joules(), c.joules)
		}
		if got.PeakDeviceMiB != 900 || totals.Duration != 10*time.Second {
			t.Errorf("%s: up to %v MiB in %v", name, got.PeakDeviceMiB, totals.Duration)
		}
	}
}
