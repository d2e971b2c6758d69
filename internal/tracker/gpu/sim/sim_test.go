package sim

import (
	"maps"
	"math"
	"strings"
	"testing"
	"time"

	"gputrack/internal/metric"
	"gputrack/internal/tracker/gpu"
)

func TestEachGPUPlaysItsPartAndItsCounterFollowsItsPower(t *testing.T) {
	const seconds = 600
	start := time.Unix(1e9, 0)
	for i, device := range New(Config{Host: "n1", Start: start, Length: seconds * time.Second}).Node().Devices {
		var r gpu.Reading
		var firstJ, joules, peakMiB float64
		throttled := false
		for second := range seconds {
			r.Reset()
			device.Read(gpu.Request{At: start.Add(time.Duration(second) * time.Second), Energy: true}, &r)
			if second == 0 {
				firstJ = r.EnergyJ
				continue
			}
			joules += r.PowerW
			peakMiB = max(peakMiB, r.MemoryMiB)
			throttled = throttled || r.Throttle&^throttleIdle != 0
		}
		if !strings.HasPrefix(device.Info().Name, "Simulated") || math.Abs(r.EnergyJ-firstJ-joules) > 0.01 {
			t.Errorf("%s counts %v J for %v J", device.Info().Name, r.EnergyJ-firstJ, joules)
		}
		if throttled != (i == throttledGPU) || (peakMiB > 60000) != (i == spikeGPU) || (peakMiB < 100) != (i == unusedGPU) {
			t.Errorf("GPU %d is throttled: %v, and has up to %v MiB", i, throttled, peakMiB)
		}
	}
}

func TestTheHostReadsDuringTheSetupAndWritesCheckpointsLater(t *testing.T) {
	start := time.Unix(1e9, 0)
	s := New(Config{Host: "n1", Start: start, Length: time.Hour})
	s.ReadHost(start)
	setup := s.ReadHost(start.Add(3 * time.Minute))
	rest := s.ReadHost(start.Add(time.Hour))
	if setup.ReadBytes <= 10*setup.WrittenBytes {
		t.Errorf("the setup reads %g bytes and writes %g", setup.ReadBytes, setup.WrittenBytes)
	}
	if rest.WrittenBytes <= 10*rest.ReadBytes {
		t.Errorf("the rest reads %g bytes and writes %g", rest.ReadBytes, rest.WrittenBytes)
	}
}

func TestBuffersHaveEachSampleOnce(t *testing.T) {
	start := time.Unix(1e9, 0)
	device := New(Config{Start: start, Length: time.Hour, Buffers: true}).Node().Devices[0]
	for second := range time.Duration(2) {
		var r gpu.Reading
		at := start.Add((second + 1) * time.Second)
		device.Read(gpu.Request{At: at}, &r)
		counts := map[string]int{}
		last := map[string]float64{}
		for _, sample := range r.Samples {
			counts[sample.Metric]++
			last[sample.Metric] = sample.Value
		}
		if want := map[string]int{metric.SamplePower: 50, gpu.SampleUtil: 5, gpu.SampleClockSM: 5}; !maps.Equal(counts, want) {
			t.Errorf("a second has the samples %v, want %v", counts, want)
		}
		if last[metric.SamplePower] != r.PowerW || last[gpu.SampleUtil] != r.UtilPercent {
			t.Errorf("the last samples are %v, but the poll has %v W and %v%%", last, r.PowerW, r.UtilPercent)
		}
	}
}

func TestJobRunsAgainAfterItsLength(t *testing.T) {
	s := newScript(time.Hour)
	first, again := s.at(0, 1000), s.at(0, 3600+1000)
	if !first.running || first != again {
		t.Errorf("the first run has %+v, and the second %+v", first, again)
	}
}

func TestMadeUpFiguresFitTogether(t *testing.T) {
	start := time.Unix(1e9, 0)
	s := New(Config{Start: start, Length: time.Hour, Metrics: metric.All})
	r := gpu.Reading{Metrics: make([]float64, len(metric.All))}
	s.Node().Devices[3].Read(gpu.Request{At: start.Add(20 * time.Minute), Energy: true}, &r)
	values := metric.Values{}
	for i, m := range metric.All {
		values[m.Name] = r.Metrics[i]
		if r.Metrics[i] <= 0 || m.Unit == "%" && r.Metrics[i] > 100 {
			t.Errorf("a busy GPU has %v %s of %s", r.Metrics[i], m.Unit, m)
		}
	}
	if r.MemoryMiB+values["mem_free"] != r.CapacityMiB || r.Processes[0].MemoryMiB >= r.MemoryMiB {
		t.Errorf("%v MiB are free in %+v", values["mem_free"], r)
	}
	if values["gpu_power_instant"] != r.PowerW || values["module_power_instant"] <= r.PowerW || r.PowerW > r.PowerLimitW {
		t.Errorf("at %v of %v W the values are %v", r.PowerW, r.PowerLimitW, values)
	}
	if rank := s.Identify(r.Processes[0].PID).Rank; rank != "3" {
		t.Errorf("GPU 3 has rank %s", rank)
	}
}
