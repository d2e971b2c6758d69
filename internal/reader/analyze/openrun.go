package analyze

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"gputrack/internal/reader/observe"
	"gputrack/internal/reader/timeline"
	"gputrack/internal/reader/window"
	"gputrack/internal/stats"
)

// openRun is a run whose logs are still being read, by one aggregator or several.
type openRun struct {
	id    timeline.RunID
	rows  stats.Interval // It reaches from the first row to the last, as far as the plan knows.
	holds int            // The run table's mutex guards it.

	planned     []stats.Interval // These are its rows in each log and, after joinPlanned, in each execution.
	joinPlanned sync.Once

	mutex     sync.Mutex
	run       *Run // It is nil until a segment counts for it.
	gpus      map[*device]*GPU
	nodes     map[nodeKey]*Node
	devices   map[*device]*runOnDevice
	subtotals []*subtotal // They are closed, and of its own timelines.
	shares    []*subtotal // They are closed, and of the timelines of all logs.
	parts     map[*openLog]*logPart
	meters    map[meterKey]*workMeter
	opened    stats.Interval // Its subtotals were opened in this time.
	drivers   []string
	memory    stats.LevelSum

	// These are about its logs, whether they count or not.
	firstLog             string
	logs, logsWithPhases int
	tracked              bool // One of them has a tracked process.

	executions []*execution // They are found when it is complete.
}

// nodeKey has the aggregator's group, so that no two goroutines add to one record.
type nodeKey struct {
	group int
	host  string
}

// join makes a device and its node part of the run, and returns their records within it.
func (r *openRun) join(d *device, node nodeKey, logName string) (*GPU, *Node) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.run == nil {
		r.run = &Run{
			Label: r.id.Label, Job: r.id.Job, JobReuse: r.id.Reuse, Log: logName,
			Period: observe.Never, Figures: noFigures,
		}
		r.gpus = map[*device]*GPU{}
		r.nodes = map[nodeKey]*Node{}
	}
	r.run.Log = min(r.run.Log, logName)
	if r.gpus[d] == nil {
		open := &openHistory{period: observe.Never, processes: map[processKey]*Process{}}
		r.gpus[d] = &GPU{
			Overall: &d.GPU, ID: d.ID, Board: d.Board, Log: d.Log,
			Figures: noFigures, HasLows: true, Bins: gpuBins.get(), History: &History{open: open},
		}
		r.run.GPUs = append(r.run.GPUs, r.gpus[d])
	}
	if r.nodes[node] == nil {
		r.nodes[node] = newNode(node.host, nodeBins.get())
	}
	return r.gpus[d], r.nodes[node]
}

// keep holds on to a closed subtotal until the run is complete.
func (r *openRun) keep(s *subtotal) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if s.isOfRun() {
		r.subtotals = append(r.subtotals, s)
	} else {
		r.shares = append(r.shares, s)
	}
}

// sumMemory moves what one GPU has held so far into the sum over the run's GPUs.
func (r *openRun) sumMemory(g *GPU) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.memory.Take(&g.open.memory)
}

func (r *openRun) noteTracked(log *timeline.Log) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.tracked = r.tracked || log.Tracked
}

func (r *openRun) noteLog(log *openLog) {
	r.noteTracked(log.Log)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.firstLog = min(log.Name(), cmp.Or(r.firstLog, log.Name()))
	r.parts[log].logEnd = log.Clock
	r.logs++
	if log.hasPhases {
		r.logsWithPhases++
	}
}

// complete works out all of the run's figures from its subtotals. No other goroutine has the run any more.
func (r *openRun) complete(request *Request, w window.Window) {
	run := r.run
	run.id = r.id
	run.logs, run.logsWithPhases = r.logs, r.logsWithPhases

	r.findExecutions()
	workedUntil := r.settleCharges(request.choseGPUs())
	r.sumSubtotals()
	run.measureGPUs(workedUntil, r.subtotals)
	r.describeExecutions()
	r.settleWork()
	run.Selected = !w.IsOpen() || len(request.Phases) > 0 || request.choseGPUs() || r.isCutByProcess(request)
	run.Selected = run.Selected || len(request.Labels) > 0 && run.Job != ""
	run.SumPower = run.summedPower()
	if r.isSharedOut() {
		run.SumPower = run.wholePower()
	}
	run.SumPeakMemory = run.summedMemory(&r.memory)

	byGroup := func(a, b nodeKey) int { return cmp.Compare(a.group, b.group) }
	for _, key := range slices.SortedFunc(maps.Keys(r.nodes), byGroup) {
		run.Nodes = append(run.Nodes, r.nodes[key])
	}
	run.Nodes = oneNodeEach(run.Nodes)
	for _, n := range run.Nodes {
		run.Host.merge(&n.HostFigures)
	}
	r.settleOutcome(request, w)
	run.Drivers = r.drivers
	r.noteFailedHours()
	for _, e := range r.executions {
		e.noteHoles()
		e.noteFiles(run)
	}
	r.trimExecutions(request.RunGPUs)
}

// noteFailedHours also marks the subtotals, from which the rows of --by are made later.
func (r *openRun) noteFailedHours() {
	if !r.run.Failed() {
		return
	}
	r.run.FailedHours = hoursOf(&r.run.Charged.Usage)
	for _, s := range slices.Concat(r.subtotals, r.shares) {
		s.FailedHours = hoursOf(&s.Charged.Usage)
	}
}

// sumSubtotals folds the subtotals into the run's GPUs, and those into the run.
// Going GPU by GPU makes the rounding the same whichever core came first.
func (r *openRun) sumSubtotals() {
	run := r.run
	for _, s := range r.subtotals {
		if g := r.gpus[s.device]; g != nil && s.workedElsewhere {
			g.EverOccupied = true
		}
		if g := s.gpu; g != nil {
			g.add(&s.Figures)
			g.open.period.Join(s.period)
			g.open.subtotals = append(g.open.subtotals, s)
		}
	}
	for _, g := range run.GPUs {
		for _, p := range g.Processes {
			p.log = nil // The result must not keep the plan alive.
		}
		g.open.memory.End()
		r.sumMemory(g)
		g.endPause()
		g.finish(g.open.elsewhere)
		g.EverOccupied = g.EverOccupied || g.Shared
		run.add(&g.Figures)
		run.Join(g.open.period)
	}
	for _, g := range run.GPUs {
		run.keepLimitsThatAgree(g.limits())
	}
}
