package figures

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"gputrack/internal/plot"
	"gputrack/internal/reader/analyze"
	"gputrack/internal/reader/report"
	"gputrack/internal/testlog"
)

func drawingOf[D plot.Drawing](t *testing.T, b *Builder, layout Layout, q report.Quantity) D {
	t.Helper()
	b.Layout = layout
	d, err := b.Quantity(q)
	if err != nil {
		t.Fatal(err)
	}
	return d.(D)
}

// In the cluster's node, three GPUs hold 30,000 MiB at 500 W for nine of ten hours. Idle ones take 60 W.
// The log has no last row, so the run may have taken more.
func TestLayoutsHaveTheirLinesAndResults(t *testing.T) {
	b := cluster(t, 1, 4)
	for _, c := range []struct {
		f               *plot.Figure
		series          int
		last            float64
		result, omitted string
	}{
		{drawingOf[*plot.Figure](t, b, Panels, report.Memory), 3, 30000, "peak 29.3 GiB", "(1 unused GPU not drawn)"},
		{drawingOf[*plot.Overlay](t, b, Overlay, report.Power).Panels[0], 3, 500, "energy at least 14.3 kWh in all", "(1 unused GPU not drawn)"},
		{drawingOf[*plot.Figure](t, b, Sum, report.Memory), 1, 90000, "peak 87.9 GiB", ""},
		{drawingOf[*plot.Figure](t, b, Sum, report.Power), 1, 1560, "energy at least 14.3 kWh in all", ""},
		{drawingOf[*plot.Overview](t, b, Sum, report.Utilization).Panels[0], 3, 80, "", "(1 unused GPU not drawn)"},
	} {
		points := c.f.Series[0].Points
		last := math.Round(points[len(points)-1].Mean)
		if len(c.f.Series) != c.series || last != c.last || c.f.Result != c.result || c.f.Omitted != c.omitted {
			t.Errorf("%s: %d series that end at %g, %q, %q", c.f.Quantity, len(c.f.Series), last, c.f.Result, c.f.Omitted)
		}
	}
}

func TestEveryQuantityCanBeDrawn(t *testing.T) {
	b := cluster(t, 1, 1)
	for _, q := range report.AllQuantities() {
		if !q.Is(report.Overview) && b.subjectOf(q).noun == "" {
			t.Errorf("subjects lacks %s", q.Name)
		}
	}
}

func TestASumSaysHowManyGPUsHadData(t *testing.T) {
	jobOn := func(node, hour int) string {
		log := testlog.Log{
			Node: node, GPUs: 1, Job: fmt.Sprint(1 + node), Ending: "exit:0",
			Start: time.Date(2026, 3, 2, hour, 0, 0, 0, time.UTC), Step: time.Minute, Steps: 121,
			State: func(int, int) testlog.State { return testlog.State{Memory: 1000, Power: 400, Util: 90} },
		}
		var text strings.Builder
		log.WriteFormat1(&text)
		return text.String()
	}
	// The first two jobs overlap by an hour, and the third runs alone.
	b := builderOn(t, jobOn(0, 0)+jobOn(1, 1)+jobOn(2, 6), analyze.ByGPU)
	sum := drawingOf[*plot.Figure](t, b, Sum, report.Power).Series[0]
	if want := "Sum of the 1 to 2 GPUs with data"; sum.Label != want {
		t.Errorf("the label is %q, want %q", sum.Label, want)
	}
	if !math.IsNaN(sum.Limit) {
		t.Errorf("GPUs that were never there together have the limit %v", sum.Limit)
	}
}
