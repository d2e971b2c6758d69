package scorep

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gputrack/internal/metric"
	"gputrack/internal/tracker/gpu"
	"gputrack/internal/tracker/host"
)

func named(name string) metric.Metric {
	m, _ := metric.Find(name)
	return m
}

// knownDevice has a name, and is never read.
type knownDevice struct {
	gpu.Device
	info gpu.Info
}

func (d knownDevice) Info() gpu.Info { return d.info }

func newTestMeter(mode mode, warnings *[]string, metrics ...metric.Metric) *meter {
	config := Config{
		Plugin:  "nvml_plugin",
		Tracked: func(pid int) bool { return pid < 100 },
		Warn:    func(message string) { *warnings = append(*warnings, message) },
	}
	return newMeter(config, settings{mode: mode, metrics: metrics, firstOnNode: true})
}

func newTestCall(m *meter) *gpuCall {
	return &gpuCall{meter: m, device: knownDevice{}, counters: m.addCounters(m.gpuMetrics, "", ""), readAt: time.Second}
}

// valuesIn spells each record as "id=bits".
func valuesIn(records []byte) string {
	var values []string
	for record := range slices.Chunk(records, recordSize) {
		values = append(values, fmt.Sprintf("%d=%d", binary.NativeEndian.Uint64(record), binary.NativeEndian.Uint64(record[16:])))
	}
	return strings.Join(values, " ")
}

func TestEachCounterTakesItsOwnFigure(t *testing.T) {
	m := newTestMeter(polled, nil, metric.Memory, metric.Capacity, metric.Power, metric.Utilization, metric.Throttling,
		named("fan_speed"), named("process_sm"))
	call := newTestCall(m)
	values := func() string {
		var all []float64
		for _, asked := range m.metrics {
			all = append(all, call.value(asked))
		}
		return fmt.Sprint(all)
	}
	call.reading = gpu.Reading{
		MemoryMiB: 1, CapacityMiB: 2, PowerW: 3, UtilPercent: 4, Metrics: []float64{5, 0},
		ThrottleKnown: true, Throttle: metric.ThrottleSWPowerCap,
		Processes: []gpu.Process{{PID: 7, Metrics: []float64{0, 10}}, {PID: 8, Metrics: []float64{0, 20}}, {PID: 900, Metrics: []float64{0, 40}}},
	}
	if got, want := values(), "[1 2 3 4 100 5 30]"; got != want {
		t.Errorf("a busy GPU gives %s, want %s", got, want)
	}
	call.reading.Throttle = 1 // The GPU is idle.
	call.reading.Processes = call.reading.Processes[2:]
	if got, want := values(), "[1 2 3 4 0 5 NaN]"; got != want {
		t.Errorf("a GPU without the job gives %s, want %s", got, want)
	}
	call.reading.Reset()
	if got, want := values(), "[NaN NaN NaN NaN NaN NaN NaN]"; got != want {
		t.Errorf("an empty reading gives %s, want %s", got, want)
	}
}

func TestLateAnswerGivesOnlyItsSamples(t *testing.T) {
	for late, want := range map[bool]string{false: "0=250000 1=1048576", true: "0=250000"} {
		call := newTestCall(newTestMeter(sampling, nil, metric.Power, metric.Memory))
		call.reading = gpu.Reading{PowerW: 99, MemoryMiB: 1, Samples: []gpu.Sample{
			{At: time.Now(), Metric: gpu.SampleUtil, Value: 80},
			{At: time.Now(), Metric: metric.SamplePower, Value: 250},
		}}
		call.Collect(late)
		if got := valuesIn(call.meter.records); got != want {
			t.Errorf("if late is %v, the records are %s, want %s", late, got, want)
		}
	}
}

func TestSilenceIsToldOnceUntilTheGPUAnswersInTime(t *testing.T) {
	var warnings []string
	call := newTestCall(newTestMeter(polled, &warnings))
	call.Stalled()
	call.Collect(true)
	call.Stalled()
	if len(warnings) != 1 {
		t.Fatalf("a GPU that is always late gives %q", warnings)
	}
	call.Collect(false)
	call.reading.Lost = errors.New("off the bus")
	call.Collect(false)
	if len(warnings) != 2 || !strings.HasSuffix(warnings[1], "off the bus") {
		t.Errorf("a GPU that recovers and is lost gives %q", warnings)
	}
}

func TestOverrunIsToldOnceAndNotBeforeTheTrace(t *testing.T) {
	var warnings []string
	call := newTestCall(newTestMeter(sampling, &warnings))
	call.reading.Overrun = true
	for poll, want := range []int{0, 1, 1} {
		call.meter.hasPolled = poll > 0
		call.Collect(false)
		if len(warnings) != want {
			t.Errorf("after poll %d the warnings are %q", poll, warnings)
		}
	}
}

func TestOnlyTheProbeLeavesOutACounterThatCannotBeRead(t *testing.T) {
	for hasProbed, want := range map[bool]int{false: 1, true: 3} {
		m := newTestMeter(polled, nil, metric.Memory, metric.Capacity, metric.Power)
		m.hasProbed = hasProbed
		call := newTestCall(m)
		call.reading.Missing = []gpu.Missing{{What: metric.Memory.String()}}
		call.Collect(false)
		if got := len(m.offeredCounters(m.metrics...)); got != want {
			t.Errorf("if hasProbed is %v, %d counters are left, want %d", hasProbed, got, want)
		}
	}
}

func TestInstancesShareTheNumberOfTheirGPU(t *testing.T) {
	m := newTestMeter(polled, nil, metric.Power)
	m.addGPUs([]gpu.Device{
		knownDevice{info: gpu.Info{Index: 2, UUID: "a", MIGUUID: "MIG-1"}},
		knownDevice{info: gpu.Info{Index: 2, UUID: "a", MIGUUID: "MIG-2"}},
		knownDevice{info: gpu.Info{Index: 5, UUID: "b"}},
	})
	var places []string
	for _, c := range m.counters {
		places = append(places, c.place)
	}
	if want := []string{"CUDA: 0 (MIG-1)", "CUDA: 0 (MIG-2)", "CUDA: 1"}; !slices.Equal(places, want) {
		t.Errorf("the places are %q, want %q", places, want)
	}
}

// Three metrics of four GPUs are twelve counters, at 1 MiB each.
func TestCountersLeaveScorePEnoughMemory(t *testing.T) {
	for _, c := range []struct {
		environment string
		mode        mode
		offered     int
		advice      string
	}{
		{offered: 8, advice: "=24M"},
		{environment: "SCOREP_TOTAL_MEMORY=24M", offered: 12},
		{environment: "OMP_NUM_THREADS=7", offered: 8, advice: "=24M"},
		{environment: "OMP_NUM_THREADS=8,2", offered: 4, advice: "=24M"},
		{environment: "OMP_NUM_THREADS=64", offered: 0, advice: "=85M"},
		{environment: "OMP_NUM_THREADS=64 SCOREP_TOTAL_MEMORY=85M", offered: 12},
		{environment: "SCOREP_METRIC_PLUGINS=nvml_plugin,nvml_sampling_plugin", offered: 4, advice: "=48M"},
		{environment: "SCOREP_METRIC_PLUGINS=nvml_plugin,nvml_sync_plugin,other", offered: 8, advice: "=24M"},
		{mode: synchronous, offered: 12},
	} {
		setEnvironment(t, strings.Fields(c.environment)...)
		var warnings []string
		m := newTestMeter(c.mode, &warnings, metric.Power, metric.Memory, metric.Utilization)
		m.addGPUs(slices.Repeat([]gpu.Device{knownDevice{}}, 4))
		m.fitIntoScorePsMemory()
		if got := len(m.offeredCounters(m.metrics...)); got != c.offered {
			t.Errorf("%q leaves %d counters, want %d", c.environment, got, c.offered)
		}
		said := strings.Join(warnings, "\n")
		unwanted := c.advice == "" && said != ""
		if unwanted || !strings.Contains(said, c.advice) {
			t.Errorf("%q gives the warning %q, want %q", c.environment, said, c.advice)
		}
	}
}

func TestLateReadingOfTheHostOnlyBeginsTheNextRate(t *testing.T) {
	var warnings []string
	m := newTestMeter(polled, &warnings, metric.Read)
	call := hostCall{meter: m, counters: m.addCounters(m.hostMetrics, "", ""), told: map[string]bool{}}
	call.reading = host.Reading{ReadBytes: 12 * mebibyte, Unavailable: "memory"}
	call.previousAt = time.Second
	call.readAt = 2 * time.Second
	call.Collect(true)
	call.readAt = 6 * time.Second
	call.Collect(false)
	if got, want := valuesIn(m.records), fmt.Sprint("0=", math.Float64bits(3)); got != want {
		t.Errorf("the records are %s, want %s", got, want)
	}
	if !slices.Equal(warnings, []string{"nvml_plugin: unavailable: memory"}) {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestDescriptionEndsItsTextsEvenIfTheyAreTooLong(t *testing.T) {
	c := counter{Metric: metric.Power, id: 3, place: "CUDA: 1", hardware: strings.Repeat("x", 200)}
	d := c.describe()
	text := func(field []byte) string { return strings.TrimRight(string(field), "\x00") }
	if d.ID != 3 || text(d.Name[:]) != "power_usage on CUDA: 1" || text(d.Unit[:]) != "mW" {
		t.Errorf("counter %d is %q in %q", d.ID, text(d.Name[:]), text(d.Unit[:]))
	}
	if got := text(d.Text[:]); len(got) != len(d.Text)-1 || !strings.HasPrefix(got, "Power, x") {
		t.Errorf("its text is %q", got)
	}
}
