package driver

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gputrack/internal/metric"
	"gputrack/internal/tracker/gpu"
)

// fakeBoard answers the calls that need no library. Each of them returns ret.
type fakeBoard struct {
	nvml.Device
	ret                nvml.Return
	memory             nvml.Memory
	util               nvml.Utilization
	milliwatts, limit  uint32
	ring               []nvml.Sample
	processUtilization []nvml.ProcessUtilizationSample
}

func (b *fakeBoard) GetMemoryInfo() (nvml.Memory, nvml.Return)            { return b.memory, b.ret }
func (b *fakeBoard) GetUtilizationRates() (nvml.Utilization, nvml.Return) { return b.util, b.ret }
func (b *fakeBoard) GetPowerUsage() (uint32, nvml.Return)                 { return b.milliwatts, b.ret }
func (b *fakeBoard) GetEnforcedPowerLimit() (uint32, nvml.Return)         { return b.limit, b.ret }

func (b *fakeBoard) GetMemoryInfo_v2() (nvml.Memory_v2, nvml.Return) {
	return nvml.Memory_v2{}, nvml.ERROR_ARGUMENT_VERSION_MISMATCH
}

func (b *fakeBoard) GetSamples(nvml.SamplingType, uint64) (nvml.ValueType, []nvml.Sample, nvml.Return) {
	return nvml.VALUE_TYPE_UNSIGNED_INT, slices.Clone(b.ring), b.ret
}

func (b *fakeBoard) GetProcessUtilization(uint64) ([]nvml.ProcessUtilizationSample, nvml.Return) {
	return slices.Clone(b.processUtilization), b.ret
}

func deviceOn(board *fakeBoard) *device {
	return &device{
		board: board, part: board,
		memory: new(query), util: new(query),
		power: &powerSensor{usage: new(query), limit: new(query)},
	}
}

func emptyReading() *gpu.Reading {
	r := &gpu.Reading{Metrics: make([]float64, 1)}
	r.Reset()
	return r
}

func encoded(value uint32) (raw [8]byte) {
	binary.NativeEndian.PutUint32(raw[:], value)
	return raw
}

// wantPrinted compares values as they print, which makes NaN equal to itself.
func wantPrinted(t *testing.T, what string, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("%s: %v, want %s", what, got, want)
	}
}

func TestImpossibleMemoryIsUnknown(t *testing.T) {
	for name, c := range map[string]struct {
		memory nvml.Memory
		want   string // This is used, usable and total.
	}{
		"some is reserved": {nvml.Memory{Total: 100 * mib, Used: 30 * mib, Free: 60 * mib}, "[30 90 100]"},
		"all is used":      {nvml.Memory{Total: 100 * mib, Used: 100 * mib}, "[100 100 100]"},
		"more is used":     {nvml.Memory{Total: 100 * mib, Used: 101 * mib}, "[NaN NaN NaN]"},
		"there is none":    {nvml.Memory{}, "[NaN NaN NaN]"},
		"free overflows":   {nvml.Memory{Total: 100 * mib, Free: math.MaxUint64}, "[NaN NaN NaN]"},
	} {
		d := deviceOn(&fakeBoard{memory: c.memory})
		d.memoryV2 = true // The board refuses that call, so the older one has to answer.
		r := emptyReading()
		d.readMemory(r)
		wantPrinted(t, name, []float64{r.MemoryMiB, r.UsableMiB, r.CapacityMiB}, c.want)
	}
}

func TestUtilisationAboveAHundredIsUnknown(t *testing.T) {
	for util, want := range map[nvml.Utilization]string{
		{Gpu: 100, Memory: 40}: "[100 40]",
		{Gpu: 40, Memory: 100}: "[40 100]",
		{Gpu: 101, Memory: 40}: "[NaN NaN]",
		{Gpu: 40, Memory: 101}: "[NaN NaN]",
	} {
		d := deviceOn(&fakeBoard{util: util})
		r := emptyReading()
		d.readUtilization(r)
		wantPrinted(t, fmt.Sprint(util), []float64{r.UtilPercent, d.memoryUtilPercent}, want)
	}
}

func TestPowerIsBelievedUpToOneAndAHalfTimesTheLimit(t *testing.T) {
	board := &fakeBoard{limit: 200_000}
	d := deviceOn(board)
	read := func(milliwatts uint32) []any {
		board.milliwatts = milliwatts
		r := emptyReading()
		d.power.read(d, r)
		return []any{r.PowerW, r.PowerDropped, d.power.isStuck()}
	}
	wantPrinted(t, "too high from the start", read(300_001), "[NaN true true]")
	wantPrinted(t, "just possible", read(300_000), "[300 false false]")
	wantPrinted(t, "a stray reading", read(300_001), "[NaN true false]")
	board.limit = 0
	wantPrinted(t, "without a limit", read(900_500), "[900.5 false false]")
	wantPrinted(t, "all ones", read(math.MaxUint32), "[NaN false false]")
}

func TestBufferGivesEachNewSampleOnceAndNoticesALoss(t *testing.T) {
	base := time.Now().UnixMicro()
	board := &fakeBoard{limit: 50_000}
	d := deviceOn(board)
	buffer := &sampleBuffer{metric: metric.SamplePower, unit: "W", divisor: 1000, query: new(query)}
	for _, step := range []struct {
		name string
		ring []int64 // Each number is both a sample's time and its watts.
		want string
	}{
		{"before the start", []int64{1, 2}, "[] false"},
		{"out of order", []int64{4, 2, 3}, "[3 4] false"},
		{"nothing new", []int64{3, 4}, "[] false"},
		{"the last one is gone", []int64{20, 21}, "[20 21] true"},
		{"the clock has stepped back", []int64{10, 11}, "[] true"},
		{"after the step", []int64{11, 12}, "[12] false"},
		{"above twice the limit", []int64{12, 100, 101}, "[100] false"},
	} {
		board.ring = []nvml.Sample{{}} // The driver leaves unused slots zero.
		for _, n := range step.ring {
			board.ring = append(board.ring, nvml.Sample{TimeStamp: uint64(base + n), SampleValue: encoded(uint32(1000 * n))})
		}
		r := emptyReading()
		buffer.drain(d, gpu.Request{Slow: true}, r)
		var watts []float64
		for _, sample := range r.Samples {
			watts = append(watts, sample.Value)
			if after := sample.At.UnixMicro() - base; after != int64(sample.Value) {
				t.Errorf("%s: sample %v has the time %d", step.name, sample.Value, after)
			}
		}
		wantPrinted(t, step.name, fmt.Sprint(watts, r.Overrun), step.want)
	}
}

func TestAbsentProcessIsIdleOnlyIfNothingElseExplainsIt(t *testing.T) {
	type sample = nvml.ProcessUtilizationSample
	for name, c := range map[string]struct {
		samples []sample
		util    float64
		mps     bool
		want    string // These are the figures of processes 7 and 8.
	}{
		"one is busy":             {samples: []sample{{Pid: 7, SmUtil: 40}, {Pid: 7, SmUtil: 60}}, util: 50, want: "[50 0]"},
		"the GPU is idle":         {want: "[0 0]"},
		"no sample yet":           {util: 50, want: "[NaN NaN]"},
		"another namespace":       {samples: []sample{{Pid: 900, SmUtil: 40}}, util: 50, want: "[NaN NaN]"},
		"an impossible value":     {samples: []sample{{Pid: 7, SmUtil: 101}, {Pid: 8, SmUtil: 100}}, util: 50, want: "[NaN 100]"},
		"a client of a busy MPS":  {samples: []sample{{Pid: 7, SmUtil: 40}}, util: 50, mps: true, want: "[40 NaN]"},
		"a client of an idle MPS": {mps: true, want: "[0 0]"},
	} {
		for i := range c.samples {
			c.samples[i].TimeStamp = uint64(time.Now().UnixMicro())
		}
		reader := processSMReader{d: deviceOn(&fakeBoard{processUtilization: c.samples}), query: new(query)}
		r := emptyReading()
		r.UtilPercent = c.util
		r.Processes = []gpu.Process{{PID: 7}, {PID: 8, MPSClient: c.mps}}
		reader.read(gpu.Request{Slow: true}, r)
		wantPrinted(t, name, slices.Concat(r.Processes[0].Metrics, r.Processes[1].Metrics), c.want)
	}
}

func TestProcessSamplesCountOnceAndOnlyWithinTheRun(t *testing.T) {
	now := time.Now()
	sample := func(pid uint32, after time.Duration) nvml.ProcessUtilizationSample {
		return nvml.ProcessUtilizationSample{Pid: pid, TimeStamp: uint64(now.Add(after).UnixMicro())}
	}
	all := []nvml.ProcessUtilizationSample{sample(1, -time.Hour), sample(2, 0), sample(0, 0), sample(3, time.Hour)}
	reader := processSMReader{d: new(device), since: now.Add(-time.Minute)}
	if got := reader.keepNew(slices.Clone(all)); !slices.Equal(got, all[1:2]) {
		t.Errorf("the first call keeps %v", got)
	}
	if got := reader.keepNew(slices.Clone(all)); len(got) > 0 {
		t.Errorf("the second call keeps %v", got)
	}
}

func TestFieldsAreScaledAndDoubted(t *testing.T) {
	for _, c := range []struct {
		metric string
		raw    []uint32 // They are two seconds apart.
		want   string
	}{
		{"gpu_power_instant", []uint32{400_000, 400_001, 0}, "[400 NaN NaN]"},
		{"module_power_instant", []uint32{900_000, 0, math.MaxUint32}, "[900 NaN NaN]"},
		{"nvlink_send", []uint32{0, 6144, 6144}, "[NaN 3 0]"},
	} {
		m, _ := metric.Find(c.metric)
		f := field{Metric: m, query: new(query)}
		d := deviceOn(&fakeBoard{limit: 200_000})
		var got []float64
		for i, raw := range c.raw {
			value := nvml.FieldValue{ValueType: uint32(nvml.VALUE_TYPE_UNSIGNED_INT), Value: encoded(raw)}
			got = append(got, f.take(d, value, time.Unix(2*int64(i), 0)))
		}
		wantPrinted(t, c.metric, got, c.want)
	}
}

func TestDecodeKnowsTheWideAndTheShortTypes(t *testing.T) {
	var raw [8]byte
	binary.NativeEndian.PutUint64(raw[:], math.Float64bits(2.5))
	wantPrinted(t, "a double", decode(nvml.VALUE_TYPE_DOUBLE, raw), "2.5")
	binary.NativeEndian.PutUint64(raw[:], 5e9)
	wantPrinted(t, "a long", decode(nvml.VALUE_TYPE_UNSIGNED_LONG, raw), "5e+09")
	wantPrinted(t, "a long long", decode(nvml.VALUE_TYPE_UNSIGNED_LONG_LONG, raw), "5e+09")
	binary.NativeEndian.PutUint64(raw[:], math.MaxUint64)
	wantPrinted(t, "a signed long long", decode(nvml.VALUE_TYPE_SIGNED_LONG_LONG, raw), "-1")
	wantPrinted(t, "a short", decode(nvml.VALUE_TYPE_UNSIGNED_SHORT, raw), "65535")
}

func TestProcessInTwoListsHasTheLargerFigure(t *testing.T) {
	for _, figures := range [][]float64{{100, 300}, {300, 100}, {math.NaN(), 300}, {300, math.NaN()}} {
		r := emptyReading()
		for _, mib := range figures {
			addProcess(r, gpu.Process{PID: 7, MemoryMiB: mib})
		}
		if len(r.Processes) != 1 || r.Processes[0].MemoryMiB != 300 {
			t.Errorf("%v MiB give %v", figures, r.Processes)
		}
	}
}

func TestOnlyACallThatHasNeverWorkedIsGivenUp(t *testing.T) {
	const ok, unsupported, timeout = nvml.SUCCESS, nvml.ERROR_NOT_SUPPORTED, nvml.ERROR_TIMEOUT
	for name, c := range map[string]struct {
		answers        []nvml.Return
		calls, reports int
	}{
		"never supported": {[]nvml.Return{unsupported, ok, ok}, 1, 1},
		"worked before":   {[]nvml.Return{ok, unsupported, ok}, 3, 1},
		"times out twice": {[]nvml.Return{timeout, timeout, ok}, 3, 1},
		"two faults":      {[]nvml.Return{timeout, nvml.ERROR_UNKNOWN, ok}, 3, 2},
		"the GPU is lost": {[]nvml.Return{nvml.ERROR_GPU_IS_LOST, ok}, 1, 0},
	} {
		d := new(device)
		q := &query{what: []string{"fan_speed"}}
		r := emptyReading()
		calls := 0
		for _, ret := range c.answers {
			d.failures = nil
			d.ask(q, func() nvml.Return {
				calls++
				return ret
			})
			d.report(r)
		}
		if calls != c.calls || len(r.Missing) != c.reports {
			t.Errorf("%s: %d calls, and the reports %v", name, calls, r.Missing)
		}
	}
}

func TestProfileMetricsThatFailOrCannotBeAreUnknown(t *testing.T) {
	g := &gpmReader{d: new(device), query: new(query)}
	results := []nvml.GpmMetric{
		{Value: 55.5}, {Value: 0}, {Value: -1}, {Value: 1e6}, {Value: math.NaN()},
		{Value: 5, NvmlReturn: uint32(nvml.ERROR_NOT_SUPPORTED)},
	}
	for i, result := range results {
		g.metrics = append(g.metrics, gpmMetric{query: new(query), slot: i + 1, unit: "%"})
		g.request.Metrics[i] = result
	}
	for ret, want := range map[nvml.Return]string{
		nvml.SUCCESS:       "[NaN 55.5 0 NaN NaN NaN NaN]",
		nvml.ERROR_TIMEOUT: "[NaN NaN NaN NaN NaN NaN NaN]",
	} {
		r := &gpu.Reading{Metrics: make([]float64, len(results)+1)}
		r.Reset()
		g.ret = ret
		g.finish(r)
		wantPrinted(t, describe(ret), r.Metrics, want)
	}
}

func TestSamplesOfAnotherClockAreRefused(t *testing.T) {
	for age, want := range map[time.Duration]nvml.Return{time.Hour: nvml.SUCCESS, 25 * time.Hour: foreignClock, -25 * time.Hour: foreignClock} {
		board := &fakeBoard{ring: []nvml.Sample{{TimeStamp: uint64(time.Now().Add(-age).UnixMicro())}}}
		if _, _, got := new(sampleBuffer).fetch(deviceOn(board)); got != want {
			t.Errorf("a sample that is %v old gives %d, want %d", age, got, want)
		}
	}
}

func TestFailedListMattersOnlyIfItHadProcesses(t *testing.T) {
	d := deviceOn(nil)
	d.part = handleOnly{}
	for _, had := range []bool{false, true} {
		failing := processList{query: &query{off: true}}
		lists := processLists{mps: failing, graphics: graphicsList{processList: failing}, sawClients: had}
		if had {
			lists.graphics.processes = []gpu.Process{{PID: 7}}
		}
		if lists.addClients(d, emptyReading()) == had {
			t.Errorf("with earlier clients: %v; the reading is complete: %[1]v", had)
		}
		if lists.addGraphics(d, gpu.Request{}, emptyReading()) == had {
			t.Errorf("with earlier graphics processes: %v; the reading is complete: %[1]v", had)
		}
	}
}

// handleOnly has a handle for its first field, as go-nvml's devices have.
type handleOnly struct {
	Handle *int
	nvml.Device
}

func TestEmptyListIsDoubtedOnlyOnAGPUThatWorksAndHasMemoryInUse(t *testing.T) {
	for _, c := range []struct {
		util, usedMiB float64
		believed      bool
	}{{0, 5000, true}, {90, 64, true}, {1, 65, false}} {
		lists := processLists{compute: processList{query: new(query)}}
		r := gpu.Reading{ProcessesKnown: true, UtilPercent: c.util, MemoryMiB: c.usedMiB}
		lists.doubtEmptyList(&device{lib: new(library)}, &r)
		if r.ProcessesKnown != c.believed {
			t.Errorf("at %v%% and %v MiB the list is believed: %v", c.util, c.usedMiB, r.ProcessesKnown)
		}
	}
}
