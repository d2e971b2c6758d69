package scorep

import (
	"slices"
	"strings"
	"testing"
	"time"

	"gputrack/internal/metric"
)

// setEnvironment sets the given "NAME=value" entries, and empties the other variables that a plugin reads.
func setEnvironment(t *testing.T, entries ...string) {
	for _, name := range []string{
		"SCOREP_METRIC_PLUGINS", "SCOREP_METRIC_PLUGINS_SEP", "SCOREP_ENABLE_PROFILING", "SCOREP_ENABLE_TRACING",
		totalMemoryVariable, "OMP_NUM_THREADS", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID",
	} {
		t.Setenv(name, "")
	}
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
}

func TestIntervalIsInMillisecondsAndWithinTheModesBounds(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct {
		mode    mode
		metric  metric.Metric
		text    string
		want    time.Duration
		isFault bool
	}{
		{mode: polled, want: 50 * ms},
		{mode: polled, text: " 2500 ", want: 2500 * ms},
		{mode: polled, text: "20ms", want: 20 * ms},
		{mode: polled, text: "0", want: ms},
		{mode: polled, text: "-5", want: 50 * ms, isFault: true},
		{mode: polled, text: "often", want: 50 * ms, isFault: true},
		{mode: sampling, want: time.Second},
		{mode: sampling, text: "5000", want: time.Second},
		{mode: sampling, text: "200", want: 200 * ms},
		{mode: synchronous, metric: metric.Power, want: 10 * ms},
		{mode: synchronous, metric: metric.Power, text: "0"},
		{mode: synchronous, metric: metric.Memory},
		{mode: synchronous, metric: named("mem_free")},
	} {
		t.Setenv("INTERVAL", c.text)
		s := settings{mode: c.mode, metrics: []metric.Metric{c.metric}}
		s.readInterval("INTERVAL")
		if s.interval != c.want || c.isFault != (len(s.faults) > 0) {
			t.Errorf("%q in mode %d gives %v and the faults %q, want %v", c.text, c.mode, s.interval, s.faults, c.want)
		}
	}
}

func TestMetricsAreTakenOnceAndInTheirOrder(t *testing.T) {
	setEnvironment(t, "SCOREP_METRIC_PLUGINS_SEP=;:", "METRICS=MEM_TOTAL; power_usage:nonsense;pow; ;pcie")
	var s settings
	s.readMetrics("METRICS")
	want := []metric.Metric{metric.Capacity, metric.Power, named("pcie_send"), named("pcie_recv")}
	if !slices.EqualFunc(s.metrics, want, metric.Metric.Is) {
		t.Errorf("the metrics are %v, want %v", s.metrics, want)
	}
	if len(s.faults) != 1 || !strings.Contains(s.faults[0], "nonsense") {
		t.Errorf("the faults are %q", s.faults)
	}
}

func TestSwitchesAreReadAsScorePDoes(t *testing.T) {
	for text, want := range map[string]bool{"1": true, "2": true, "TRUE": true, "yes": true, "On": true, "0": false, "no": false, "": false} {
		if got := isTrue(text); got != want {
			t.Errorf("%q is %v", text, got)
		}
	}
}

func TestMPIsLocalRankGoesBeforeSlurms(t *testing.T) {
	for entries, want := range map[string]bool{
		"":                true,
		"SLURM_LOCALID=0": true,
		"SLURM_LOCALID=1": false,
		"SLURM_LOCALID=0 OMPI_COMM_WORLD_LOCAL_RANK=1": false,
		"SLURM_LOCALID=1 MPI_LOCALRANKID=0":            true,
	} {
		setEnvironment(t, strings.Fields(entries)...)
		if got := isFirstOnNode(); got != want {
			t.Errorf("with %q, being first is %v", entries, got)
		}
	}
}

func TestOnlyTheFirstPluginKeepsTheLog(t *testing.T) {
	setEnvironment(t, "SCOREP_METRIC_PLUGINS=other,nvml_sync_plugin,nvml_plugin", logVariable+"=logs")
	for plugin, want := range map[string]string{"nvml_sync_plugin": "logs", "nvml_plugin": ""} {
		if got := readSettings(plugin).log; got != want {
			t.Errorf("%s has the log %q, want %q", plugin, got, want)
		}
	}
}
