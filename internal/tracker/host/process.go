package host

import (
	"math"
	"os"

	"gputrack/internal/tracker/proc"
)

var pageBytes = float64(os.Getpagesize())

// process is a member of the tree, with what is remembered of it between looks.
type process struct {
	proc.Member
	isTracker bool

	counters counters
	// rise is how far the counters have risen since the look before.
	rise counters
	// hiddenIO is set if its bytes cannot be read: it is another user's, or a zombie.
	hiddenIO bool

	// size is read only where no cgroup gives the job's memory.
	size          size
	sizeIsCurrent bool
	sharing       sharing
}

// refresh takes in the state of the process at this look.
func (p *process) refresh(table *proc.Table, m proc.Member) {
	slept := m.SleptSince(p.Member)
	if m.Stat.RSS != p.Stat.RSS || m.Stat.MinFlt != p.Stat.MinFlt {
		p.sizeIsCurrent = false
	}
	p.Member = m
	p.isTracker = table.IsTracker(m)
	if slept {
		return
	}
	p.counters[ownTicks] = float64(m.Stat.UTime + m.Stat.STime)
	p.counters[childTicks] = float64(m.Stat.CUTime + m.Stat.CSTime)
	p.counters[childFaults] = float64(m.Stat.CMinFlt)
	p.counters[majorFaults] = float64(m.Stat.MajFlt)

	// A cgroup sees only local disks, and a cluster's data is elsewhere.
	io := readWords(table.Path(m.PID, "io"))
	p.hiddenIO = math.IsNaN(io.value("rchar:"))
	if p.hiddenIO {
		return
	}
	p.counters[callsRead] = io.value("rchar:")
	p.counters[callsWritten] = io.value("wchar:")
	p.counters[storageRead] = io.value("read_bytes:")
	p.counters[storageWritten] = io.value("write_bytes:")
}

// hasWaited reports whether the rise includes a child's counts.
func (p *process) hasWaited() bool { return p.rise[childTicks] > 0 || p.rise[childFaults] > 0 }

// hasWaitedSinceRead reports whether it has taken in a child's counts since its stat was read.
// Its bytes come from another file and a moment later, so they may have the child's already.
func (p *process) hasWaitedSinceRead() bool {
	now, err := p.Proc.Stat()
	return err != nil || now.CMinFlt != p.Stat.CMinFlt || now.CUTime != p.Stat.CUTime
}

// isWorker is false for the trackers, and for processes that have ended.
func (p *process) isWorker() bool { return !p.isTracker && !p.Ended() }

// size is the resident memory of a process in pages, by counters that the
// kernel gives without a lock.
type size struct {
	anon float64
	// shmem is memory that could be shared: /dev/shm, System V segments, shared
	// anonymous mappings, and what CUDA has pinned.
	shmem float64
	// nonAnon is shmem together with mapped files, which are only cache.
	nonAnon float64
}

// read updates the size, and reports whether the process still exists.
func (s *size) read(table *proc.Table, pid int) bool {
	statm := readWords(table.Path(pid, "statm"))
	resident := statm.number(1)
	nonAnon := statm.number(2)
	if math.IsNaN(nonAnon) {
		*s = size{}
		return false
	}
	s.anon = resident - nonAnon
	if nonAnon == s.nonAnon {
		return true
	}
	// Only status tells shmem from files, and it takes several times as long.
	s.nonAnon = nonAnon
	s.shmem = 0
	kibibytes := readWords(table.Path(pid, "status")).value("RssShmem:")
	if kibibytes > 0 {
		s.shmem = kibibytes * 1024 / pageBytes
	}
	return true
}
