package figures

import (
	"strings"
	"testing"
	"time"

	"gputrack/internal/plot"
	"gputrack/internal/reader/analyze"
	"gputrack/internal/reader/report"
	"gputrack/internal/testlog"
)

func TestThroughputIsDrawnInTheUnitOfItsAxis(t *testing.T) {
	for _, c := range []struct {
		perMinute      float64
		unit, wantUnit string
		want           float64
	}{
		{120, "steps", "steps/s", 2},
		{3, "steps", "steps/h", 180},
		{0.5, "ns", "ns/day", 720},
	} {
		log := testlog.Log{
			GPUs: 1, Start: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), Step: time.Minute, Steps: 10, Ending: "exit:0",
			State: func(_, minute int) testlog.State {
				return testlog.State{Memory: 1000, Power: 400, Util: 90, Done: c.perMinute * float64(minute), Unit: c.unit}
			},
		}
		var text strings.Builder
		if err := log.WriteFormat1(&text); err != nil {
			t.Fatal(err)
		}
		f := drawingOf[*plot.Figure](t, builderOn(t, text.String(), analyze.ByGPU), Panels, report.Work)
		if f.Unit != c.wantUnit {
			t.Errorf("the unit is %s, want %s", f.Unit, c.wantUnit)
		}
		for _, p := range f.Series[0].Points {
			expectValues(t, c.wantUnit, []float64{p.Min, p.Mean, p.Max}, c.want, c.want, c.want)
		}
	}
}
