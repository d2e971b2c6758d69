package sim

import (
	"math"
	"strings"
	"testing"
	"time"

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
