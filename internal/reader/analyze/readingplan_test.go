package analyze

import (
	"strings"
	"testing"

	"gputrack/internal/metric"
)

func TestEachMetricHasOnePlaceInThePlan(t *testing.T) {
	request := &Request{Traced: []metric.Metric{
		metric.WorkClock, metric.PowerLimit, metric.Encoder, metric.GPUTemperature, metric.SMClock, metric.PowerLimit,
	}}
	request.Reading.Metrics = []metric.Metric{metric.GPUTemperature}
	plan := newReadingPlan(request)

	var names []string
	for _, m := range plan.metrics {
		names = append(names, m.Name)
	}
	const want = "cpu cpu_allowed host_mem host_mem_limit read write temp clock_sm encoder"
	if got := strings.Join(names, " "); got != want {
		t.Errorf("the metrics are %s, want %s", got, want)
	}
	if plan.shown != hostQuantities+1 || len(plan.traces) != 4 {
		t.Errorf("the shown metrics end at %d, and %d are traced", plan.shown, len(plan.traces))
	}
}
