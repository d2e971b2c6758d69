package findings

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"gputrack/internal/csvlog"
	"gputrack/internal/metric"
	"gputrack/internal/testlog"
)

var update = flag.Bool("update", false, "write testdata/examples.txt anew")

// An example is a healthy job of two hours on four GPUs, but for a change to
// some GPUs in the minutes after from, up to to.
type example struct {
	name     string
	ending   string
	gpus     []int
	from, to int
	change   func(minute int, s *testlog.State)
	host     func(minute int, h *testlog.Host)
}

func (e example) log() testlog.Log {
	log := story{120, e.ending, func(gpu, minute int, s *testlog.State) {
		if slices.Contains(e.gpus, gpu) && e.from < minute && minute <= e.to {
			e.change(minute, s)
		}
	}, e.host}.log(0)
	log.GPUs = 4
	log.Metrics = []string{"all"} // An example may set any of them in State.Readings.
	return log
}

func examples() []example {
	type change = func(int, *testlog.State)
	pause := func(_ int, s *testlog.State) { stopWork(s) }
	checkpoints := func(minute int, s *testlog.State) {
		if minute%30 > 18 {
			stopWork(s)
		}
	}
	work := func(util, watts float64) change {
		return func(_ int, s *testlog.State) { s.Util, s.Power = util, watts }
	}
	hold := func(mib float64) change { return func(_ int, s *testlog.State) { s.Memory = mib } }
	grow := func(mibPerMinute int) change {
		return func(minute int, s *testlog.State) { s.Memory += float64(mibPerMinute * minute) }
	}
	event := func(name string) change { return func(_ int, s *testlog.State) { s.Event = name } }
	throttle := func(reason metric.Throttle) change { return func(_ int, s *testlog.State) { s.Throttle = reason } }
	hostAt := func(share float64) func(int, *testlog.Host) {
		return func(_ int, h *testlog.Host) { h.Memory = share * testlog.HostLimitMiB }
	}
	const ok, crash, always = "exit:0", "exit:1", -1
	one, two, all := []int{1}, []int{1, 2}, []int{0, 1, 2, 3}
	return []example{
		{"a lost GPU", crash, one, 99, 100, event(csvlog.EventGPULost), nil},
		{"Xid 13 twice on two GPUs", ok, two, 98, 100, event("xid:13"), nil},
		{"host memory at 89%", ok, nil, 0, 0, nil, hostAt(0.89)},
		{"host memory at 91%", ok, nil, 0, 0, nil, hostAt(0.91)},
		{"a kill for host memory", crash, one, 119, 120, event(csvlog.EventOOMKill), hostAt(0.5)},
		{"host memory grows by 1 GiB a minute", ok, nil, 0, 0, nil,
			func(minute int, h *testlog.Host) { h.Memory += float64(1024 * minute) }},
		{"memory grows by 2 MiB a minute", ok, one, always, 120, grow(2), nil},
		{"memory grows by 10 MiB a minute", ok, two, always, 120, grow(10), nil},
		{"memory grows until it is full", crash, one, always, 120, grow(510), nil},
		{"memory at 94%", ok, one, 50, 60, hold(0.94 * testlog.CapacityMiB), nil},
		{"memory at 96%", ok, two, 50, 60, hold(0.96 * testlog.CapacityMiB), nil},
		{"memory is full just before a crash", crash, one, 118, 120, hold(81000), nil},
		{"too hot for 11 minutes", ok, one, 30, 41, throttle(metric.ThrottleHWThermal), nil},
		{"too hot for 15 minutes", ok, one, 30, 45, throttle(metric.ThrottleHWThermal), nil},
		{"at the power cap for an hour", ok, two, 30, 90, throttle(metric.ThrottleSWPowerCap), nil},
		{"a lower clock and fewer steps", ok, all, always, 120, func(minute int, s *testlog.State) {
			s.Done, s.Unit = float64(600*minute-180*max(0, minute-70)), "steps"
			if minute > 70 {
				s.ClockMHz = 1400
			}
		}, nil},
		{"16% utilisation", ok, all, always, 120, work(16, 200), nil},
		{"10% utilisation for 20 minutes", ok, all, 0, 20, work(10, 200), nil},
		{"10% utilisation for the first hour", ok, all, 0, 60, work(10, 200), nil},
		{"32% utilisation with busy cores", ok, all, always, 120, work(32, 250),
			func(_ int, h *testlog.Host) { h.Cores = 15 }},
		{"10% utilisation for an hour, with busy cores and heavy reading", ok, all, 30, 90, work(10, 200),
			func(_ int, h *testlog.Host) { h.Cores, h.Read = 15, 200 }},
		{"one GPU at 76%", ok, one, always, 120, work(76, 500), nil},
		{"one GPU at 45%", ok, one, always, 120, work(45, 500), nil},
		{"one GPU at 45% for an hour", ok, one, always, 60, work(45, 500), nil},
		{"three GPUs at 45%", ok, []int{0, 2, 3}, always, 120, work(45, 500), nil},
		{"one GPU at 350 W", ok, one, always, 120, work(90, 350), nil},
		{"two GPUs without a process", ok, two, always, 120,
			func(_ int, s *testlog.State) { *s = testlog.State{Power: 70} }, nil},
		{"a pause of 9 minutes", ok, one, 50, 59, pause, nil},
		{"a pause of 12 minutes", ok, one, 50, 62, pause, nil},
		{"three checkpoints of 11 minutes", ok, all, 0, 100, checkpoints, nil},
		{"two checkpoints of 11 minutes", ok, all, 0, 70, checkpoints, nil},
		{"two pauses of 11 minutes at odd times", ok, all, 40, 100, checkpoints, nil},
		{"a late start", ok, all, always, 30, pause, nil},
		{"post-processing on the host", ok, all, 90, 120, pause, nil},
		{"an early end", ok, all, 90, 120, pause, func(_ int, h *testlog.Host) { h.Cores = 0 }},
		{"a hang at full utilisation", crash, all, 90, 120, work(100, 125), nil},
		{"the same before a good ending", ok, all, 90, 120, work(100, 125), nil},
		{"a neighbour takes the memory just before a crash", crash, one, 118, 120,
			func(_ int, s *testlog.State) { s.Others, s.Unlisted = 1, 50000 }, nil},
		{"a hang", "", all, 90, 120, pause, nil},
		{"a GPU that is only held", ok, one, always, 120, pause, nil},
		{"no rows for 20 minutes", ok, all, 50, 70, func(_ int, s *testlog.State) { s.Unrecorded = true }, nil},
	}
}

// TestExamples holds every figure and word of each kind of finding, and cases that just fall short of one.
func TestExamples(t *testing.T) {
	var got strings.Builder
	// These logs have one PID for each GPU, so restarts are tested in variations_test.go.
	missing := slices.DeleteFunc(Kinds(), func(kind string) bool { return kind == restartedRule.kind })
	for _, e := range examples() {
		fmt.Fprintf(&got, "# %s\n", e.name)
		log := e.log()
		minute := func(micros int64) float64 { return time.UnixMicro(micros).Sub(log.Start).Minutes() }
		for _, f := range findingsOf(t, log) {
			missing = slices.DeleteFunc(missing, func(kind string) bool { return kind == f.Kind })
			fmt.Fprintf(&got, "%s: %s\n  %s\n", f.Kind, f.Message, f.Advice)
			fmt.Fprintf(&got, "  severity %d, minutes %.1f to %.1f, %.4g GPU-hours, %.4g kWh",
				f.severity, minute(f.When.From), minute(f.When.To), f.GPUHours, f.KWh)
			for _, name := range slices.Sorted(maps.Keys(f.Evidence)) {
				fmt.Fprintf(&got, ", %s %.6g", name, f.Evidence[name])
			}
			got.WriteString("\n")
		}
	}
	if len(missing) > 0 {
		t.Errorf("no example gives %v", missing)
	}
	const path = "testdata/examples.txt"
	if *update {
		if err := os.WriteFile(path, []byte(got.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || got.String() != string(want) {
		t.Errorf("the findings differ from %s (error: %v); run with -update and read the diff", path, err)
	}
}
