package findings

import (
	"slices"
	"testing"

	"gputrack/internal/metric"
	"gputrack/internal/reader/analyze"
	"gputrack/internal/testlog"
)

// The test is not parallel, since it changes the rules.
func TestALogWithoutWorkHasItsClockReadOnlyIfARuleNeedsIt(t *testing.T) {
	usual := rules
	defer func() { rules = usual }()
	onClock := []rule{{reads: []metric.Metric{metric.SMClock}}}
	log := tenHours(0, 1, func(int, int) testlog.State { return testlog.State{Memory: 1000, Power: 300, Util: 90} })

	for name, test := range map[string]struct {
		rules []rule
		want  bool
	}{
		"only the clock of work":   {[]rule{slowdownRule}, false},
		"the rule is listed first": {slices.Concat(onClock, usual), true},
		"the rule is listed last":  {slices.Concat(usual, onClock), true},
	} {
		rules = test.rules
		got := !test.want
		judge := func(r *analyze.Run) { got = r.Trace(r.GPUs[0], metric.SMClock).All.Known() }
		resultOf(t, &analyze.Request{Judge: judge}, log)
		if got != test.want {
			t.Errorf("%s: the clock is known: %v, want %v", name, got, test.want)
		}
	}
}
