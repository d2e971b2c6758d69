package sim

import (
	"math"
	"time"

	"gputrack/internal/host"
)

const (
	hostCores      = 96
	hostLimitBytes = 960 << 30
)

// ReadHost returns the host's side since the last call. Each rank keeps a core
// or two busy, reads its input during the setup, and writes the checkpoints.
func (s *Simulator) ReadHost(at time.Time) host.Reading {
	r := host.Reading{CoresAllowed: hostCores, LimitBytes: hostLimitBytes}
	if s.lastHost.IsZero() {
		s.lastHost = at
	}
	for first := true; first || s.lastHost.Before(at); first = false {
		step := min(time.Second, at.Sub(s.lastHost))
		s.lastHost = s.lastHost.Add(step)
		t := s.lastHost.Sub(s.Start).Seconds()
		m := s.script.at(0, t)
		cores, read, written, memory := 0.01, 0.0, 0.0, float64(200<<20)
		if m.running {
			const ranks = gpuCount - 1
			cores, read, written = ranks*(1+m.load)*(1+0.03*drift(2, t/90)), 2e5, 1e6
			memory += ranks * 0.3 * m.memoryMiB * (1 << 20)
			if math.Mod(t, s.script.length) <= s.script.setup {
				read = 1.5e9 * (1 + 0.2*drift(3, t/20))
			} else if m.load < 0.1 {
				written = 1.1e9
			}
		}
		r.CPUSeconds += step.Seconds() * cores
		r.ReadBytes += step.Seconds() * read
		r.WrittenBytes += step.Seconds() * written
		r.MemoryBytes = max(r.MemoryBytes, math.Round(memory))
	}
	return r
}
