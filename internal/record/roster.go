package record

import (
	"maps"
	"math"

	"gputrack/internal/gpu"
	"gputrack/internal/proc"
)

// roster remembers who a PID is for as long as a GPU lists it without a break.
// So each process is looked up once, and a reused PID is looked up again.
type roster struct {
	selectProcess func(pid int) (*proc.Process, bool)
	known         map[int]*member
	round         int
}

type member struct {
	who       *proc.Process
	tracked   bool
	lastRound int
}

func (r *roster) nextRound(tidy bool) {
	r.round++
	if tidy {
		maps.DeleteFunc(r.known, func(_ int, m *member) bool { return r.gone(m) })
	}
}

func (r *roster) gone(m *member) bool { return m.lastRound < r.round-1 }

// sortOut fills p from a reading.
func (r *roster) sortOut(p *poll, reading *gpu.Reading, t *tick) {
	*p = poll{Reading: reading, at: t.at, tracked: p.tracked[:0]}
	for _, process := range reading.Processes {
		m := r.known[process.PID]
		if m == nil || r.gone(m) {
			m = new(member)
			m.who, m.tracked = r.selectProcess(process.PID)
			r.known[process.PID] = m
		}
		m.lastRound = r.round
		if m.tracked {
			p.tracked = append(p.tracked, sighting{m.who, process})
			p.trackedMiB += process.MemoryMiB
		} else {
			p.others++
		}
	}
	p.kind = kind{
		phase: t.phase, inUse: len(p.tracked) > 0, list: reading.ProcessesKnown, throttle: reading.ThrottleKnown,
		tracked: !math.IsNaN(p.trackedMiB), memory: !math.IsNaN(reading.MemoryMiB),
		power: !math.IsNaN(reading.PowerW), util: !math.IsNaN(reading.UtilPercent),
	}
}
