package findings

import (
	"testing"

	"gputrack/internal/metric"
	"gputrack/internal/reader/analyze"
	"gputrack/internal/testlog"
)

func TestARuleCanTraceEveryRecordedMetric(t *testing.T) {
	all, _ := metric.Select([]string{"all"})
	readings := metric.Values{}
	for i, m := range all.Recorded {
		readings[m.Name] = float64(1 + i)
	}
	log := tenHours(0, 1, func(int, int) testlog.State {
		return testlog.State{Memory: 1000, Power: 300, Util: 90, Readings: readings}
	})
	log.Metrics = []string{"all"}

	got := metric.Values{}
	resultOf(t, &analyze.Request{Traced: all.Recorded, Judge: func(r *analyze.Run) {
		for _, m := range all.Recorded {
			got[m.Name] = r.Trace(r.GPUs[0], m).All.Mean()
		}
	}}, log)
	for name, want := range readings {
		if got[name] != want {
			t.Errorf("%s is %v, want %v", name, got[name], want)
		}
	}
}
