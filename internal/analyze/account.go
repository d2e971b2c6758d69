package analyze

import (
	"fmt"
	"math/bits"

	"gputrack/internal/observe"
	"gputrack/internal/stats"
	"gputrack/internal/timeline"
	"gputrack/internal/window"
)

// accountKey says which of a log's moments are added up together.
type accountKey struct {
	device       *device
	run          timeline.Run
	phase, month string
	share        share
}

// share is what an account's polls count for. They differ where several runs are on one GPU at once.
type share uint8

const (
	forGPU share = 1 << iota
	forRun
)

// account adds up moments, and passes the sums on to a GPU, a run and a group when its log is finished.
type account struct {
	accountKey
	log    *openLog
	open   *openRun
	window *window.Window // nil if it is open
	days   stats.Interval // of its month, if rows are by month

	// These are set by the first moment that is selected.
	inRun  *GPU
	group  *Group // nil unless rows are groups of moments
	nodes  [2]*Node
	number int // in the series
	closed bool

	Figures
	period    observe.Period
	step      step
	processes []*Process // those of the latest moment
}

// step is moments that fall into one bin however the bins grow. It spares
// adding each of many short moments to the figures and to several bins.
type step struct {
	stats.Interval
	end     int64
	offset  int32
	started bool
	inScope bool
	cells   [coreBins]stats.Summary
	metrics []stats.Summary
}

// plotBins is about one to a pixel.
const plotBins = 2048

// add takes in an observation's polls, which are the moment's or some of its processes'.
func (a *account) add(o *observe.Observation, joules float64) {
	s := &a.step
	if !s.started || o.To > s.end || o.From != s.To || o.InScope != s.inScope {
		a.endStep()
		a.beginStep(o)
	}
	if s.To, s.offset = o.To, o.Offset; o.InScope {
		a.Polls += o.Polls
	}
	s.cells[MemoryBins].Merge(o.Memory)
	s.cells[PowerBins].Merge(o.Power)
	s.cells[UtilBins].Merge(o.Util)
	if len(o.Metrics) > 0 {
		a.addMetrics(o)
	}
	raise(&a.Capacity, o.Capacity)
	raise(&a.Usable, o.Usable)
	raise(&a.PowerLimit, o.PowerLimit)
	raise(&a.WholePeak, o.WholePeak)
	if o.Others >= 0 {
		a.inRun.SeesProcesses, a.Shared = true, a.Shared || o.Others > 0
	}
	if a.share&forRun == 0 {
		return
	}
	h, idle := a.inRun.History, isIdle(o)
	if h.Time += o.Length(); idle || h.building.pause.Length() > 0 {
		h.notePause(o, idle, joules)
	}
	if o.Throttled >= 0 {
		h.Throttling.add(o, idle)
	}
}

func (a *account) beginStep(o *observe.Observation) {
	s, age := &a.step, uint64(max(0, o.To-a.inRun.building.start))
	s.Interval, s.started, s.inScope = o.Interval, true, o.InScope
	s.end = stats.EndOfBin(o.To, uint(min(stats.FineShift, bits.Len64(age/plotBins/2))))
}

func (a *account) addMetrics(o *observe.Observation) {
	for _, n := range a.nodes {
		if n != nil {
			n.add(o)
		}
	}
	for i := hostQuantities; i < len(o.Metrics); i++ {
		if x := o.Metrics[i]; x == x {
			mergeAt(&a.step.metrics, i-hostQuantities, stats.Constant(o.Polls, x))
		}
	}
}

func (a *account) endStep() {
	s := &a.step
	if !s.started {
		return
	}
	if a.AllUtil.Merge(s.cells[UtilBins]); s.inScope {
		a.Memory.Merge(s.cells[MemoryBins])
		a.Power.Merge(s.cells[PowerBins])
		a.Util.Merge(s.cells[UtilBins])
		for i, m := range s.metrics {
			mergeAt(&a.Metrics, i, m)
		}
	}
	if s.To != observe.NoTime {
		a.period.Include(s.Interval, s.offset)
		if a.share&forRun != 0 {
			a.inRun.Covered.Add(s.Interval)
			a.inRun.Bins.Add(s.Interval, s.cells[:]...)
		}
		if a.share&forGPU != 0 {
			a.device.plot(s)
		}
	}
	s.started, s.cells = false, [coreBins]stats.Summary{}
	clear(s.metrics)
}

// fill takes in what another log has and the one that speaks lacks.
func (a *account) fill(o *observe.Observation) {
	a.endStep()
	a.beginStep(o)
	a.step.From, a.step.offset = o.To, o.Offset
	a.step.cells[MemoryBins], a.step.cells[UtilBins] = o.Memory, o.Util
	a.addMetrics(o)
	a.endStep()
	raise(&a.Capacity, o.Capacity)
	raise(&a.WholePeak, o.WholePeak)
}

// addProcesses takes in each of an observation's processes.
func (a *account) addProcesses(o *observe.Observation) error {
	for i := range o.Processes {
		seen := &o.Processes[i]
		if i == len(a.processes) {
			a.processes = append(a.processes, nil)
		}
		p := a.processes[i]
		if p == nil || p.PID != seen.PID || p.Name != seen.Process || p.To < o.From {
			var err error
			if p, err = a.processOf(seen, o); err != nil {
				return err
			}
			a.processes[i] = p
		}
		if o.To > p.stepEnd || o.To < p.stepTime.To {
			p.endStep()
			p.stepTime, p.stepEnd = o.Interval, a.step.end
		}
		p.step.Merge(seen.Memory)
		p.noteStay(o, seen)
		if p.stepTime.To, p.To, p.Polls = o.To, max(p.To, o.To), p.Polls+seen.Polls; o.Spans && seen.Polls > 0 {
			p.Time += int64(float64(o.Length()) * (seen.Polls / o.Polls))
		}
		for m := hostQuantities; m < len(seen.Metrics); m++ {
			if a.open.Reading.Metrics[m-hostQuantities].PerProcess {
				mergeAt(&p.Metrics, m-hostQuantities, stats.Constant(seen.Polls, seen.Metrics[m]))
			}
		}
	}
	return nil
}

func (a *account) processOf(seen *observe.Process, o *observe.Observation) (*Process, error) {
	g, key := a.inRun, processKey{seen.PID, seen.Process}
	if p := g.building.processes[key]; p != nil {
		return p, nil
	}
	if a.open.By == ByProcess {
		if err := a.open.countGroups(1); err != nil {
			return nil, err
		}
	} else if n := len(g.Processes); n >= 4*keptProcesses && n&(n-1) == 0 {
		g.forgetProcesses(o.From)
	}
	p := &Process{PID: seen.PID, Name: seen.Process, User: seen.User, Rank: seen.Rank, Interval: o.Interval, stepTime: o.Interval, stepEnd: a.step.end, Bins: processBins.get()}
	g.building.processes[key], g.Processes, g.EverOccupied, g.Ranks = p, append(g.Processes, p), true, appendName(g.Ranks, seen.Rank)
	return p, nil
}

func (a *analysis) countGroups(more int) error {
	if a.groups.Add(int64(more)) > MaxGroups {
		return fmt.Errorf("the logs go past the limit of %d groups for --by %s; select fewer with -g, -s or -e", MaxGroups, a.By)
	}
	return nil
}

// close passes the sums on.
func (a *account) close() {
	if a.closed = true; a.inRun == nil {
		return
	}
	a.endStep()
	d, g := a.device, a.inRun
	if d.account == a {
		d.labels = nil
	}
	if d.SeesProcesses = d.SeesProcesses || g.SeesProcesses; a.share&forGPU != 0 {
		d.merge(&a.Figures)
	}
	d.period.Join(a.period)
	d.boardShare.Add(&a.Usage, 1)
	if a.share&forRun == 0 {
		return
	}
	g.merge(&a.Figures)
	g.Usage.Add(&a.Usage, 1)
	g.building.period.Join(a.period)
	if a.group != nil {
		a.group.merge(&a.Figures)
		a.group.Usage.Add(&a.Usage, 1)
	}
}
