package figures

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gputrack/internal/plot"
	"gputrack/internal/reader/analyze"
	"gputrack/internal/reader/compare"
	"gputrack/internal/testlog"
)

// jobLog is a job on two GPUs. Those that it uses draw 400 W, and another 50 W.
func jobLog(t *testing.T, dayOfYear, usedGPUs, hours int) string {
	t.Helper()
	log := testlog.Log{
		GPUs: 2, Job: fmt.Sprint(dayOfYear), Ending: "exit:0",
		Start: time.Date(2026, 1, dayOfYear, 0, 0, 0, 0, time.UTC), Step: time.Hour, Steps: hours + 1,
		State: func(gpu, _ int) testlog.State {
			if gpu >= usedGPUs {
				return testlog.State{Power: 50}
			}
			return testlog.State{Memory: float64(1000 * dayOfYear), Power: 400, Util: 90}
		},
	}
	var text strings.Builder
	if err := log.WriteFormat1(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func chartsOfStudy(t *testing.T, log string) []Chart {
	b := builderOn(t, log, analyze.ByRun)
	b.Compare(compare.Options{})
	return b.Charts()
}

func expectValues(t *testing.T, name string, got []float64, want ...float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-6 }) {
		t.Errorf("%s: got %v, want %v", name, got, want)
	}
}

func TestBarsHaveNoPartsThatWouldHideThem(t *testing.T) {
	for usedGPUs, wantParts := range map[int]bool{1: true, 2: false} {
		bars := builderOn(t, jobLog(t, 1, usedGPUs, 3), analyze.ByDay).Charts()[0].Drawing.(*plot.Bars)
		if hasParts := bars.Panels[0].Parts != nil; hasParts != wantParts {
			t.Errorf("with %d GPUs used, the parts are %v", usedGPUs, bars.Panels[0].Parts)
		}
	}
}

func TestAMonthWithoutJobsHasEmptyBars(t *testing.T) {
	bars := builderOn(t, jobLog(t, 1, 1, 2)+jobLog(t, 70, 2, 3), analyze.ByMonth).Charts()[0].Drawing.(*plot.Bars)
	expectValues(t, "hours", bars.Panels[0].Values, 4, 0, 6)
	expectValues(t, "hours in use", bars.Panels[0].Parts, 2, 0, 6)
	expectValues(t, "energy", bars.Panels[1].Values, 900, 0, 2400)
	expectValues(t, "energy in use", bars.Panels[1].Parts, 800, 0, 2400)
}

func TestScalingHasTheFiguresOfTheGPUsUsed(t *testing.T) {
	runs := chartsOfStudy(t, jobLog(t, 1, 1, 3)+jobLog(t, 2, 2, 2))[0].Drawing.(*plot.Scaling).Curves[0].Runs
	for i, want := range [][]float64{{1, 10800, 1, 1, 1200}, {2, 7200, 1.5, 0.75, 1600}} {
		r := runs[i]
		expectValues(t, "run", []float64{float64(r.GPUs), r.Time, r.Speedup, r.Efficiency, r.Energy}, want...)
	}
}

func TestRepeatsAreDrawnWithTheirIntervals(t *testing.T) {
	b := builderOn(t, jobLog(t, 1, 1, 19)+jobLog(t, 2, 1, 21)+jobLog(t, 3, 1, 20)+jobLog(t, 4, 2, 10), analyze.ByRun)
	b.Compare(compare.Options{Repeats: true})
	curve := b.Charts()[0].Drawing.(*plot.Scaling).Curves[0]
	const margin = 4.302652730 / 1.7320508076 // This is t for two degrees of freedom, over the root of three.
	ends := curve.Means[0].Ends
	expectValues(t, "interval", []float64{ends[0].Speedup, ends[1].Speedup, ends[1].Energy}, 1-margin/20, 1+margin/20, 400*(20+margin))
	expectValues(t, "speed-up", []float64{curve.Runs[0].Speedup, curve.Means[1].Speedup}, 20.0/19, 2)
}

func TestTheIntervalOfASpeedupHasTheBaselinesNoiseToo(t *testing.T) {
	steady := jobLog(t, 4, 2, 10) + jobLog(t, 5, 2, 10)
	b := builderOn(t, jobLog(t, 1, 1, 19)+jobLog(t, 2, 1, 21)+jobLog(t, 3, 1, 20)+steady, analyze.ByRun)
	b.Compare(compare.Options{Repeats: true})
	ends := b.Charts()[0].Drawing.(*plot.Scaling).Curves[0].Means[1].Ends
	const share = 4.302652730 / 1.7320508076 / 20
	expectValues(t, "interval", []float64{ends[0].Speedup, ends[1].Speedup}, 2*(1-share), 2*(1+share))
}

func TestRunsOfEqualSizeGetBarsAndTheEarliestALineEach(t *testing.T) {
	log := jobLog(t, 1, 1, 2)
	for day := 2; day <= mostTraces+1; day++ {
		log += jobLog(t, day, 1, 1)
	}
	charts := chartsOfStudy(t, log)
	bars := charts[0].Drawing.(*plot.Bars)
	expectValues(t, "wall time", bars.Panels[0].Values[:2], 7200, 3600)
	expectValues(t, "energy", bars.Panels[1].Values[:2], 800, 400)

	memory := charts[1].Drawing.(*plot.Overlay).Panels[0]
	if !strings.HasPrefix(memory.Subtitle, "The first 32 of 33 runs") {
		t.Errorf("the subtitle is %q", memory.Subtitle)
	}
	for i, s := range memory.Series {
		if job := i + 1; s.Label != fmt.Sprint("job ", job) || s.Points[0].Mean != float64(1000*job) {
			t.Errorf("line %d is %s at %g MiB", i, s.Label, s.Points[0].Mean)
		}
	}
}

func TestBarsHaveNoPartsIfOneIsUnknown(t *testing.T) {
	// The GPU is in use for half of the first day's polls. On the second day its utilisation is missing.
	log := "timestamp, index, power.draw [W], utilization.gpu [%]\n"
	for day, utilisations := range [][]string{{"0", "0", "90", "90"}, {"[N/A]", "[N/A]", "[N/A]", "[N/A]"}} {
		for hour, utilisation := range utilisations {
			log += fmt.Sprintf("2026/04/%d 1%d:00:00.000, 0, 100 W, %s\n", 14+day, hour, utilisation)
		}
	}
	hours := builderOn(t, log, analyze.ByDay).Charts()[0].Drawing.(*plot.Bars).Panels[0]
	expectValues(t, "hours", hours.Values, 3, 3)
	if hours.Parts != nil {
		t.Errorf("the hours in use are drawn as %v", hours.Parts)
	}
}
