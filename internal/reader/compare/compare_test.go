package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gputrack/internal/reader/analyze"
	"gputrack/internal/reader/input"
	"gputrack/internal/testlog"
)

// job has a node of 8 GPUs. Those that it uses draw 400 W, and the others 50 W.
type job struct {
	gpus, minutes int
	ending        string // exit:0 if it is empty
	neighbours    int    // processes of others on its GPUs
	unit          string // It reports one of these a minute, unless this is empty.
}

func studyOf(t *testing.T, weak bool, jobs ...job) *Study {
	t.Helper()
	return New(runsOf(t, jobs...), Options{Weak: weak})
}

// runsOf gives jobs 1, 2 and so on, which ran on consecutive days.
func runsOf(t *testing.T, jobs ...job) []*analyze.Run {
	t.Helper()
	var text strings.Builder
	for i, j := range jobs {
		log := testlog.Log{
			GPUs: 8, Job: fmt.Sprint(i + 1), Ending: cmp.Or(j.ending, "exit:0"),
			Start: time.Date(2026, 3, 1+i, 0, 0, 0, 0, time.UTC), Step: time.Minute, Steps: j.minutes + 1,
			State: func(gpu, minute int) testlog.State {
				if gpu >= j.gpus {
					return testlog.State{Power: 50}
				}
				return testlog.State{Memory: 1000, Power: 400, Util: 90, Others: j.neighbours, Done: float64(minute), Unit: j.unit}
			},
		}
		if err := log.WriteFormat1(&text); err != nil {
			t.Fatal(err)
		}
	}
	files, _ := input.Find([]string{input.Stdin}, strings.NewReader(text.String()))
	defer files[0].Close()
	result, err := analyze.Analyze(&analyze.Request{Files: files, By: analyze.ByRun, RunGPUs: true})
	if err != nil {
		t.Fatal(err)
	}
	return result.Runs
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-9 }

func TestRatiosAreAgainstTheSmallestRun(t *testing.T) {
	for weak, efficiency := range map[bool]float64{false: 0.75, true: 3} {
		s := studyOf(t, weak, job{gpus: 8, minutes: 20}, job{gpus: 2, minutes: 60})
		base, large := s.Entries[0], s.Entries[1]
		if base.Job != "2" || base.Speedup != 1 || base.Efficiency != 1 || base.EnergyRatio != 1 {
			t.Errorf("weak %v: the baseline is job %s, with an efficiency of %g", weak, base.Job, base.Efficiency)
		}
		if !near(large.Speedup, 3) || !near(large.Efficiency, efficiency) || !near(large.EnergyRatio, 4.0/3) {
			t.Errorf("weak %v: speed-up %g, efficiency %g, energy ratio %g", weak, large.Speedup, large.Efficiency, large.EnergyRatio)
		}
	}
}

func TestUnusedGPUsAreLeftOut(t *testing.T) {
	e := studyOf(t, false, job{gpus: 2, minutes: 60}).Entries[0]
	got := []float64{e.UsedCharge.Hours(), e.UsedCharge.WattHours(), e.UsedUtil, e.UsedNodes}
	if want := []float64{2, 800, 90, 1}; !slices.EqualFunc(got, want, near) {
		t.Errorf("hours, energy, utilisation and nodes are %v, want %v", got, want)
	}
}

func TestOrderAndBaseline(t *testing.T) {
	failed := job{gpus: 1, minutes: 2, ending: "exit:1"}
	for name, c := range map[string]struct {
		jobs []job
		want string
	}{
		"a repeat replaces a failed first try": {[]job{failed, {gpus: 2, minutes: 5}, {gpus: 1, minutes: 9}}, "312"},
		"a larger run does not":                {[]job{{gpus: 2, minutes: 5}, failed}, "21"},
		"a run without a GPU comes last":       {[]job{{gpus: 0, minutes: 5}, {gpus: 4, minutes: 5}}, "21"},
	} {
		got := ""
		for _, e := range studyOf(t, false, c.jobs...).Entries {
			got += e.Job
		}
		if got != c.want {
			t.Errorf("%s: the order is %s, want %s", name, got, c.want)
		}
	}
}

func TestDoubts(t *testing.T) {
	for want, j := range map[string]job{
		"":                         {gpus: 2, minutes: 5},
		"used no GPU":              {gpus: 0, minutes: 5},
		"failed with status 3":     {gpus: 2, minutes: 5, ending: "exit:3"},
		"was cut short by SIGSEGV": {gpus: 2, minutes: 5, ending: "signal:SIGSEGV"},
		"shared a GPU with processes that were not tracked": {gpus: 2, minutes: 5, neighbours: 1},
	} {
		e := studyOf(t, false, job{gpus: 1, minutes: 10}, j).Entries[1]
		if got := strings.Join(e.Doubts, "; "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAPartOfTheWorkSpoilsATimeButNotAThroughput(t *testing.T) {
	for doubt, cut := range map[string]func(*analyze.Run){
		"after its job was requeued": func(r *analyze.Run) { r.Resumed = true },
		"at the job's time limit":    func(r *analyze.Run) { r.TimeLimit = true },
		"was cancelled":              func(r *analyze.Run) { r.Cancelled = true },
	} {
		doubtsWith := func(unit string) string {
			runs := runsOf(t, job{gpus: 1, minutes: 10, unit: unit}, job{gpus: 2, minutes: 5, unit: unit})
			cut(runs[1])
			return strings.Join(New(runs, Options{}).Entries[1].Doubts, "; ")
		}
		if got := doubtsWith(""); !strings.Contains(got, doubt) {
			t.Errorf("by time, the doubts are %q, want %q", got, doubt)
		}
		if got := doubtsWith("steps"); got != "" {
			t.Errorf("by work, the doubts are %q", got)
		}
	}
}

func TestASizeIsTheMeanOfItsRunsWithoutDoubts(t *testing.T) {
	s := studyOf(t, false, job{gpus: 1, minutes: 12}, job{gpus: 2, minutes: 6}, job{gpus: 2, minutes: 12}, job{gpus: 2, minutes: 1, ending: "exit:1"})
	sizes := s.Curves[0].Sizes
	if len(sizes) != 2 || len(sizes[1].Samples) != 2 || !near(sizes[1].Efficiency, 12.0/9/2) || !s.Scales() {
		t.Errorf("the sizes are %+v", sizes)
	}
}

func TestThresholdsOfEfficiency(t *testing.T) {
	for _, c := range []struct {
		baseMinutes            int // against 10 minutes on 5 GPUs
		efficient, implausible bool
	}{{34, false, false}, {35, true, false}, {62, true, false}, {63, true, true}} {
		s := studyOf(t, false, job{gpus: 1, minutes: c.baseMinutes}, job{gpus: 5, minutes: 10})
		implausible := s.Implausible() != nil
		if size := s.Curves[0].Sizes[1]; size.Efficient() != c.efficient || implausible != c.implausible {
			t.Errorf("at %g: efficient %v, implausible %v", size.Efficiency, size.Efficient(), implausible)
		}
	}
}

func TestWelchWithoutSpread(t *testing.T) {
	same, other, single := estimate([]float64{5, 5}), estimate([]float64{6, 6, 6}), estimate([]float64{7})
	if welch(same, same) != 1 || welch(same, other) != 0 || !math.IsNaN(welch(same, single)) {
		t.Errorf("got %v, %v and %v", welch(same, same), welch(same, other), welch(same, single))
	}
}
