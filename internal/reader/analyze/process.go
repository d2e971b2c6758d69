package analyze

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gputrack/internal/energy"
	"gputrack/internal/reader/observe"
	"gputrack/internal/reader/timeline"
	"gputrack/internal/stats"
)

// Process is one process on one GPU. Power is the whole GPU's, so it has only a share of the energy.
type Process struct {
	PID              int
	Name, User, Rank string
	Job              string
	stats.Interval         // It reaches from its first row to its last.
	Left             int64 // This is its last poll, which may lie within that row.
	Polls            float64
	Time             int64 // It was polled for so long. This is 0 in a log without spans.
	Memory           stats.Summary
	Metrics          []stats.Summary
	Bins             *stats.Bins // They have its memory.

	// Only a row of --by process has these.
	lifetime presence     // Unlike the Interval, it leaves out the polls that it missed in its first and last row.
	usage    energy.Usage // This is its share of its GPU's.
	shared   bool         // Another process was on its GPU at the same time.

	log      *openLog // This one saw it last. It is nil once its run is complete.
	logStart int64    // The log that saw it first begins at this time.
}

// Title names the process in a sentence.
func (p *Process) Title() string {
	pid := "PID " + strconv.Itoa(p.PID)
	if p.Name == "" {
		return pid
	}
	return p.Name[strings.LastIndexAny(p.Name, `/\`)+1:] + " (" + pid + ")"
}

// processKey has the name, so that a PID which another program reuses is another process.
type processKey struct {
	pid  int
	name string
}

func (p *Process) key() processKey { return processKey{p.PID, p.Name} }

// addProcesses adds each of an observation's processes to its record on the subtotal's GPU.
// The observation is the segment's or a part of it.
func (a *aggregator) addProcesses(s *subtotal, o *observe.Observation, seg *timeline.Segment) (err error) {
	var sharing observe.Sharing
	if !s.isOfRun() {
		sharing = seg.Sharing()
	}
	for i := range o.Processes {
		seen := &o.Processes[i]
		if i == len(s.processes) {
			s.processes = append(s.processes, nil)
		}
		// A process that has ended may have been forgotten since.
		p := s.processes[i]
		isAsBefore := p != nil && p.log == s.log && p.key() == processKey{seen.PID, seen.Process} && p.User == seen.User
		if !isAsBefore || p.To < o.From {
			if p, err = a.processOf(s, seen, o.Interval); err != nil {
				return err
			}
			s.processes[i] = p
		}
		p.add(seen, o)
		p.log = s.log
		if !s.isOfRun() {
			p.addShare(seen, seg, sharing)
		}
		for m, value := range seen.Metrics[min(len(seen.Metrics), hostQuantities):] {
			if s.readings.metrics[hostQuantities+m].PerProcess {
				mergeAt(&p.Metrics, m, stats.Constant(seen.Polls, value))
			}
		}
	}
	return nil
}

func (p *Process) add(seen *observe.Process, o *observe.Observation) {
	p.To = max(p.To, o.To)
	p.Polls += seen.Polls
	p.Memory.Merge(seen.Memory)
	if o.To != observe.NoTime {
		p.Bins.Add(o.Interval, seen.Memory)
	}
	polled := int64(float64(o.Length()) * (seen.Polls / o.Polls))
	if o.Spans && seen.Polls > 0 {
		p.Time += polled
	}
	// One that missed some polls and the last is taken to have been there from the start of the row.
	if seen.Polls < o.Polls && math.IsNaN(seen.Last) {
		p.Left = max(p.Left, o.From+polled)
	} else {
		p.Left = max(p.Left, o.To)
	}
}

// addShare takes in what only a row of --by process needs. It is called after add.
func (p *Process) addShare(seen *observe.Process, seg *timeline.Segment, sharing observe.Sharing) {
	p.usage.Add(&seg.Usage, sharing.Of(*seen))
	p.shared = p.shared || sharing.Overlap() || seg.Others > 0 || seg.Role == timeline.ExtraProcesses
	if seg.To != observe.NoTime {
		p.lifetime.add(seg, stats.Interval{From: p.Left - timeOfPolls(seg, seen.Polls), To: p.Left})
	}
}

// longestAbsence is for how long a process may let go of its GPU, and be the same one when its PID is seen again.
const longestAbsence = 10 * stats.Minute

// goesOnAs reports whether a PID that a subtotal's log sees at some time is still this process.
// The kernel gives PIDs out again, and in a container each run of a program has the same.
func (p *Process) goesOnAs(seen *observe.Process, when stats.Interval, s *subtotal) bool {
	isNextTracker := p.log != s.log && p.log.ended && s.log.startedAt >= p.To
	absence := s.gpu.Covered.Overlap(stats.Interval{From: p.To, To: when.From})
	return mayBeSame(p.User, seen.User) && !isNextTracker && absence <= longestAbsence
}

// absorb takes in the time of a later run's process with the same PID, name and GPU, and
// reports true, if that is this process as another tracker saw it.
func (p *Process) absorb(later *Process) bool {
	// A tracker that was there already takes a process over when the other one stops.
	takenOver := later.From == p.To && later.logStart < p.To
	together := later.From < p.To || later.From == p.From || takenOver
	same := together && mayBeSame(p.User, later.User) && mayBeSame(p.Job, later.Job)
	if same {
		p.To = max(p.To, later.To)
	}
	return same
}

// mayBeSame reports whether two names are equal, or one is unknown.
func mayBeSame(a, b string) bool { return a == b || a == "" || b == "" }

// processOf finds or begins the record of a process that is seen at some time.
func (a *aggregator) processOf(s *subtotal, seen *observe.Process, when stats.Interval) (*Process, error) {
	g := s.gpu
	if p := g.open.processes[processKey{seen.PID, seen.Process}]; p != nil && p.goesOnAs(seen, when, s) {
		return p, nil
	}
	count := len(g.Processes)
	isPowerOfTwo := count&(count-1) == 0
	if isShare := g.Bins == nil; isShare { // Its processes are the rows of --by process.
		if err := a.runs.countGroup(); err != nil {
			return nil, err
		}
	} else if count >= 4*keptProcesses && isPowerOfTwo {
		g.forgetProcesses(when.From)
	}
	p := &Process{
		PID: seen.PID, Name: seen.Process, User: seen.User, Rank: seen.Rank, Job: seen.Job,
		Interval: when, Bins: processBins.get(), logStart: s.log.From, lifetime: presence{Period: observe.Never},
	}
	g.open.processes[p.key()] = p
	g.Processes = append(g.Processes, p)
	g.EverOccupied = true
	g.Ranks = appendName(g.Ranks, seen.Rank)
	return p, nil
}

// keptProcesses bounds memory where rows are not by process.
const keptProcesses = 64

// forgetProcesses drops, of the processes that have ended, all but those that held most memory for longest.
func (h *History) forgetProcesses(now int64) {
	held := func(p *Process) float64 { return p.Memory.Mean() * p.Polls }
	ended := slices.DeleteFunc(slices.Clone(h.Processes), func(p *Process) bool { return p.To >= now })
	slices.SortStableFunc(ended, func(a, b *Process) int { return cmp.Compare(held(b), held(a)) })
	forgotten := map[*Process]bool{}
	for _, p := range ended[min(len(ended), keptProcesses):] {
		forgotten[p] = true
	}
	maps.DeleteFunc(h.open.processes, func(_ processKey, p *Process) bool { return forgotten[p] })
	h.Processes = slices.DeleteFunc(h.Processes, func(p *Process) bool { return forgotten[p] })
}

// PlottedProcess is a process that still has its bins.
type PlottedProcess struct {
	*Process
	GPU *GPU // This is its GPU within its run.
}

// largestProcesses keeps the bins of as many processes as a plot can show, however many runs there are.
type largestProcesses struct {
	mutex sync.Mutex
	kept  []PlottedProcess // The highest peak comes first.
	seen  int
}

const plottedProcesses = 64

func byPeak(a, b PlottedProcess) int {
	return cmp.Or(
		cmp.Compare(b.Memory.Max(), a.Memory.Max()), cmp.Compare(a.From, b.From),
		cmp.Compare(a.GPU.ID, b.GPU.ID), cmp.Compare(a.PID, b.PID))
}

// offer returns the process for which there is no room, if any.
func (l *largestProcesses) offer(p PlottedProcess) (dropped *Process) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.seen++
	at, _ := slices.BinarySearchFunc(l.kept, p, byPeak)
	l.kept = slices.Insert(l.kept, at, p)
	if len(l.kept) > plottedProcesses {
		dropped = l.kept[plottedProcesses].Process
		l.kept = l.kept[:plottedProcesses]
	}
	return dropped
}
