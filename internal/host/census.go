package host

import (
	"math"
	"slices"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"gputrack/internal/proc"
)

// The counters of a process. The kernel adds to them those of each child that it reaps.
const (
	cpuTicks = iota
	bytesRead
	bytesWritten
	counterCount
)

type counters [counterCount]float64

// process is a member of the tree at one look.
type process struct {
	proc.Member
	isTracker bool
	counters  counters
	hiddenIO  bool              // it is another user's, or a zombie
	statm     *procfs.ProcStatm // nil until it is needed, and after its size has changed
	inherited float64           // the most pages that it can still have in common with its parent
}

// census turns looks at the processes into what they used in between.
type census struct {
	processes map[int]*process // at the last look
	lookedAt  uint64           // when that began, in clock ticks; 0 before the first
	owed      counters         // by processes that went missing during the last look
}

func (c *census) earlier(m proc.Member) *process {
	if p := c.processes[m.PID]; p != nil && p.ID() == m.ID() {
		return p
	}
	return nil
}

func (c *census) measure(m proc.Member, isTracker bool) *process {
	p := &process{inherited: math.Inf(1)}
	before := c.earlier(m)
	if before != nil {
		*p = *before
	}
	if p.Stat.RSS != m.Stat.RSS {
		p.statm = nil
	}
	p.Member, p.isTracker = m, isTracker
	if before != nil && m.SleptSince(before.Member) {
		return p
	}
	p.counters[cpuTicks] = float64(m.Stat.UTime+m.Stat.STime) + float64(m.Stat.CUTime+m.Stat.CSTime)
	// A cgroup sees only local disks, and a cluster's data is elsewhere. The
	// calls' bytes miss only what was mapped, which shows in the disk's.
	io, err := m.IO()
	if p.hiddenIO = err != nil; err == nil {
		p.counters[bytesRead], p.counters[bytesWritten] = float64(max(io.RChar, io.ReadBytes)), float64(max(io.WChar, io.WriteBytes))
	}
	return p
}

// update takes in a look that began at the given time.
func (c *census) update(all []*process, began uint64) Reading {
	var used counters
	var hiddenTicks float64
	now := make(map[int]*process, len(all))
	for _, p := range all {
		now[p.PID] = p
		var from counters
		if before := c.earlier(p.Member); before != nil {
			from = before.counters
		} else if c.lookedAt == 0 || p.Stat.Starttime < c.lookedAt {
			continue // it has joined the tree late, with a past that is not of this time
		}
		for i := range used {
			used[i] += p.counters[i] - from[i]
		}
		if p.hiddenIO && !p.Ended() {
			hiddenTicks += p.counters[cpuTicks] - from[cpuTicks]
		}
	}
	// All that a child used turns up in its parent's counters, though some of it is counted already.
	// If it ended just after the parent was read, that happens at the next look.
	counted := c.countedOfReaped(now)
	for i := range used {
		used[i] = max(used[i]-c.owed[i], 0)
		c.owed[i] = max(counted[i]-used[i], 0)
		used[i] = max(used[i]-counted[i], 0)
	}

	nan := math.NaN()
	r := Reading{CPUSeconds: used[cpuTicks] / proc.TicksPerSecond, ReadBytes: used[bytesRead], WrittenBytes: used[bytesWritten]}
	if len(all) == 0 {
		r.CPUSeconds = nan
	}
	// An idle daemon of the scheduler's may be hidden, but not those who do the work.
	if !slices.ContainsFunc(all, func(p *process) bool { return !p.hiddenIO }) || hiddenTicks > 1+used[cpuTicks]/10 {
		r.ReadBytes, r.WrittenBytes = nan, nan
		if len(workersOf(all)) > 0 {
			r.Unavailable = "bytes read and written (/proc does not give them for these processes)"
		}
	}
	c.processes, c.lookedAt = now, began
	return r
}

// countedOfReaped sums the last counters of those that are gone and whose ancestor is still here.
func (c *census) countedOfReaped(now map[int]*process) (sum counters) {
	gone := func(p *process) bool { return now[p.PID] == nil || now[p.PID].ID() != p.ID() }
	for _, p := range c.processes {
		heir := p
		for steps := len(c.processes); heir != nil && gone(heir) && steps > 0; steps-- {
			heir = c.processes[heir.Stat.PPID]
		}
		if heir != nil && heir != p {
			for i := range sum {
				sum[i] += p.counters[i]
			}
		}
	}
	return sum
}

// workersOf leaves out the trackers, and processes that have ended.
func workersOf(all []*process) []*process {
	return slices.DeleteFunc(slices.Clone(all), func(p *process) bool { return p.isTracker || p.Ended() })
}

// allowedCores counts the CPUs that any of the workers may run on.
func allowedCores(fs procfs.FS, workers []*process) float64 {
	var union, own unix.CPUSet
	add := func(thread int) {
		var set unix.CPUSet
		if unix.SchedGetaffinity(thread, &set) == nil {
			for i := range union {
				union[i] |= set[i]
			}
		}
	}
	for _, p := range workers {
		add(p.PID)
	}
	// OpenMP may have pinned each first thread to one core of those that it was given.
	unix.SchedGetaffinity(0, &own)
	for i := range own {
		own[i] &^= union[i]
	}
	for _, p := range workers {
		if own.Count() > 0 && p.Stat.NumThreads > 1 {
			threads, _ := fs.AllThreads(p.PID)
			for _, thread := range threads {
				add(thread.PID)
			}
		}
	}
	if union.Count() == 0 {
		return math.NaN()
	}
	return float64(union.Count())
}
