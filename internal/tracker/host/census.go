package host

import (
	"math"
	"runtime"
	"slices"

	"gputrack/internal/tracker/proc"
)

// These are the counters of a process.
const (
	ownTicks = iota
	majorFaults
	// When a process waits for a child, the kernel adds the child's counts to the rest.
	childTicks
	childFaults
	callsRead
	callsWritten
	storageRead
	storageWritten
	counterCount
)

type counters [counterCount]float64

func (c *counters) add(other counters) {
	for i := range c {
		c[i] += other[i]
	}
}

// beyond returns by how much each counter exceeds the other's, or 0.
func (c counters) beyond(other counters) counters {
	for i := range c {
		c[i] = max(c[i]-other[i], 0)
	}
	return c
}

// usage is what processes used between two looks.
type usage struct {
	ticks, readBytes, writtenBytes float64
}

// add takes in the rise of some counters. The calls' bytes miss what goes
// through a mapping, and the storage's bytes miss what the cache serves. What
// a call fetches from storage is in both, so the larger one counts.
func (u *usage) add(rise counters) {
	u.ticks += rise[ownTicks] + rise[childTicks]
	u.readBytes += max(rise[callsRead], rise[storageRead])
	u.writtenBytes += max(rise[callsWritten], rise[storageWritten])
}

// census turns looks at the processes into what they used in between.
type census struct {
	table *proc.Table
	tree  *proc.Tree

	processes map[int]*process
	// lookedAt is when the last look began, in clock ticks. It is 0 before the first.
	lookedAt uint64
	// expected is counted already, and may still turn up in a parent's counters.
	expected counters
	// heirs are the processes in which it may turn up: the nearest ancestors of the children that are gone.
	heirs []*process
}

// look is what a census finds.
type look struct {
	all, workers []*process // the oldest come first
	usage
	// unwaitedTicks is what had been seen of children that ended without a parent's wait.
	unwaitedTicks float64
	// bytesUnknown says which bytes are NaN although there are workers, and why.
	bytesUnknown string
}

func (c *census) look() look {
	var l look
	var total counters
	var hiddenTicks float64
	anyBytes := false
	began := proc.Now()
	present := make(map[int]*process, len(c.processes))
	for member := range c.tree.Members {
		p := c.measure(member)
		present[p.PID] = p
		l.all = append(l.all, p)
		if p.isWorker() {
			l.workers = append(l.workers, p)
		}
		total.add(p.rise)
		if !p.hiddenIO {
			anyBytes = true
		} else if !p.Ended() {
			hiddenTicks += p.rise[ownTicks] + p.rise[childTicks]
		}
		runtime.Gosched() // The tracker runs on one core, and the polls go first.
	}
	c.countOnce(&l, present)
	c.processes = present
	c.lookedAt = began

	// An idle daemon of the scheduler's may be hidden, but not those who do the work.
	workIsHidden := hiddenTicks > 1+l.ticks/10
	switch {
	case workIsHidden || !anyBytes:
		l.readBytes, l.writtenBytes = math.NaN(), math.NaN()
		if len(l.workers) > 0 {
			l.bytesUnknown = "bytes read and written (/proc does not give them for these processes)"
		}
	case missesMappedReads(total):
		l.readBytes = math.NaN()
		l.bytesUnknown = "bytes read (the job reads through mmap from a file system that does not count them)"
	}
	return l
}

// measure returns the process, with the rise of its counters since the last look.
func (c *census) measure(m proc.Member) *process {
	p := c.processes[m.PID]
	isNew := p == nil || p.ID() != m.ID()
	if isNew {
		p = &process{}
	}
	before := p.counters
	p.refresh(c.table, m)
	p.rise = p.counters.beyond(before)
	startedEarlier := c.lookedAt == 0 || m.Stat.Starttime < c.lookedAt
	if isNew && startedEarlier {
		// It has joined the tree late, with a past that is not of this time.
		p.rise = counters{}
	}
	return p
}

// countOnce adds up the rises, without what was counted of children that have ended since.
//
// All that a child used turns up in the counters of the parent that waits for it.
// A child was seen with 100 MiB, for example, and ends with 500. Its parent then
// rises by 500, of which 400 are new. If the child ended just after the parent was
// read, that happens at the next look. If nobody waits, it never does.
func (c *census) countOnce(l *look, present map[int]*process) {
	counted, heirs := c.countedOfEnded(present)
	var ofWaiters counters
	for _, p := range l.all {
		if p.hasWaited() || slices.Contains(heirs, p) && p.hasWaitedSinceRead() {
			ofWaiters.add(p.rise)
		} else {
			l.add(p.rise)
		}
	}
	missing := c.expected.beyond(ofWaiters)
	ofWaiters = ofWaiters.beyond(c.expected)

	// If an heir has ended too, what is missing turns up only when the heir's own parent waits.
	anyHeirEnded := false
	for _, heir := range c.heirs {
		isGone := present[heir.PID] != heir
		anyHeirEnded = anyHeirEnded || isGone || heir.Ended()
		if !isGone && heir.Ended() {
			heirs = append(heirs, heir) // A zombie stays an heir until it is reaped.
		}
	}
	c.heirs = heirs
	if anyHeirEnded {
		counted.add(missing)
	} else {
		l.unwaitedTicks = missing[childTicks]
	}

	l.add(ofWaiters.beyond(counted))
	c.expected = counted.beyond(ofWaiters)
}

// countedOfEnded sums the last counters of the processes that are gone, as they
// would appear in their heirs.
func (c *census) countedOfEnded(present map[int]*process) (sum counters, heirs []*process) {
	for pid, p := range c.processes {
		if present[pid] == p {
			continue
		}
		heir := c.nearestAncestorIn(present, p)
		if heir == nil {
			continue
		}
		sum.add(p.counters)
		if !slices.Contains(heirs, heir) {
			heirs = append(heirs, heir)
		}
	}
	sum[childTicks] += sum[ownTicks]
	sum[ownTicks] = 0
	return sum, heirs
}

func (c *census) nearestAncestorIn(present map[int]*process, p *process) *process {
	// The walk is bounded, because reused PIDs could make it a circle.
	for range len(c.processes) {
		p = c.processes[p.Stat.PPID]
		if p == nil || present[p.PID] == p {
			return p
		}
	}
	return nil
}

// missesMappedReads reports whether the job has waited for many mapped pages
// that are not in the storage's bytes. A file system without a local disk has to
// add them there by itself, and not all do.
func missesMappedReads(rise counters) bool {
	const manyFaults = 100
	leastFetched := rise[majorFaults] * pageBytes
	uncounted := rise[storageRead] < leastFetched/2
	matters := leastFetched > rise[callsRead]/10
	return rise[majorFaults] >= manyFaults && uncounted && matters
}
