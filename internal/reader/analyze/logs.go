package analyze

import (
	"math"
	"slices"

	"gputrack/internal/reader/observe"
	"gputrack/internal/reader/timeline"
	"gputrack/internal/reader/window"
	"gputrack/internal/stats"
)

// This file opens a log's subtotals as its segments come, and closes them when it is finished.

// openLog is the subtotals of a log that is being read.
type openLog struct {
	*timeline.Log
	byKey     map[subtotalKey]*subtotal
	subtotals []*subtotal // They are in the order in which they were opened.

	held     map[timeline.RunID]*openRun // These runs cannot be complete before the log releases them.
	met      map[timeline.RunID]bool     // It has held these at some time.
	tidiedAt int64                       // Its old runs were last released at this time.

	hasPhases bool
	hasWork   bool
	ofTracker bool
	ended     bool  // Its last row has been read.
	startedAt int64 // This is its tracker's first poll, or observe.NoTime if it begins later.
	// commandEnd is when a wrapped command ended and left descendants behind, or else math.MaxInt64.
	commandEnd int64
}

func (l *openLog) isAfterCommand(i stats.Interval) bool {
	return i.From >= l.commandEnd && i.To > l.commandEnd
}

func (a *aggregator) logOf(seg *timeline.Segment) *openLog {
	if log := a.logs[seg.Log]; log != nil {
		return log
	}
	log := &openLog{
		Log: seg.Log, tidiedAt: seg.From, ofTracker: seg.Spans, startedAt: observe.NoTime, commandEnd: math.MaxInt64,
		byKey: map[subtotalKey]*subtotal{}, held: map[timeline.RunID]*openRun{}, met: map[timeline.RunID]bool{},
	}
	if isFirstPoll(seg) {
		log.startedAt = seg.Whole.To
	}
	a.logs[seg.Log] = log
	return log
}

// isFirstPoll reports whether a tracker begins with the segment.
func isFirstPoll(seg *timeline.Segment) bool {
	e := seg.Events
	isStart := e != nil && e.Start && seg.Whole.Length() == 0
	return isStart && !e.Resumed && !e.ClockStep
}

// subtotalOf finds or opens the subtotal for a segment. The labels are its own, or those of one of its processes.
func (a *aggregator) subtotalOf(d *device, seg *timeline.Segment, l *observe.Labels, to recipients) (*subtotal, error) {
	log := a.logOf(seg)
	log.hasPhases = log.hasPhases || l.Phase != ""
	a.simulated = a.simulated || l.Simulated()

	key := subtotalKey{
		device:       d,
		runID:        seg.RunOf(l),
		phase:        a.keyPhase(l, to),
		periodOrUser: a.periodOrUser(l, to),
		countsFor:    to,
	}
	if s := log.byKey[key]; s != nil {
		if a.mayReuseJobID(key.runID, stats.Interval{From: s.lastRow, To: seg.From}) {
			return nil, timeline.ErrNeedFullScan
		}
		return s, nil
	}

	run, err := a.holdRun(log, key.runID, seg.From)
	if err != nil {
		return nil, err
	}
	opened := run.notePart(log, seg, l)
	if a.mayReuseJobID(key.runID, opened) {
		return nil, timeline.ErrNeedFullScan
	}
	s := &subtotal{
		subtotalKey: key, log: log, run: run, window: a.windowOf(run, log),
		host: l.Host, model: l.Model, hasOwner: l.Owner != "", keepsProcesses: to == forRun || a.request.By == ByProcess,
		runEvidence: runEvidence{lastRow: observe.NoTime, lastInUse: observe.NoTime, workedUntil: observe.NoTime},
		Figures:     noFigures, period: observe.Never, readings: a.runs.readings, cursor: run.cursorFor(key),
	}
	if a.runs.careful && !l.Spans {
		s.weights = &timeWeights{}
	}
	log.byKey[key] = s
	log.subtotals = append(log.subtotals, s)
	return s, nil
}

// mayReuseJobID reports whether two rows of a run lie so far apart
// that only a full plan can tell that they are one job's.
func (a *aggregator) mayReuseJobID(id timeline.RunID, between stats.Interval) bool {
	return !a.runs.plan.Full && id.Job != "" && between.From != observe.NoTime && between.Length() > timeline.JobIDLasts
}

// windowOf is the window for a log's rows of a run. It is nil if it is open.
func (a *aggregator) windowOf(run *openRun, log *openLog) *window.Window {
	whole := &a.runs.window
	if whole.IsOpen() {
		return nil
	}
	rows := run.rows
	switch {
	case a.request.EachExecutionsWindow:
		rows = run.plannedExecution(log.Runs[run.id].Middle())
	case !a.request.EachRunsWindow:
		return whole
	}
	own, _ := whole.Resolve(rows, 0) // For a run that is too short, it holds nothing.
	return &own
}

func (a *aggregator) holdRun(log *openLog, id timeline.RunID, now int64) (*openRun, error) {
	if run := log.held[id]; run != nil {
		return run, nil
	}
	if now > log.tidiedAt+a.absenceAllowed(log)/4 {
		a.releaseOldRuns(log, now)
	}
	_, planned := log.Runs[id]
	run, err := a.runs.hold(id, planned && !log.met[id])
	if err != nil {
		return nil, err
	}
	log.held[id] = run
	log.met[id] = true
	return run, nil
}

func (a *aggregator) enteredSubtotal(
	d *device, seg *timeline.Segment, l *observe.Labels, to recipients,
) (*subtotal, error) {
	s, err := a.subtotalOf(d, seg, l, to)
	if err != nil {
		return nil, err
	}
	return s, a.enter(s, seg, l)
}

// enter readies a subtotal for a segment that counts. Only then does its GPU become part of its run.
func (a *aggregator) enter(s *subtotal, seg *timeline.Segment, l *observe.Labels) error {
	d := s.device
	if s.gpu == nil {
		s.gpu, s.node = s.run.join(d, nodeKey{a.group, l.Host}, seg.Log.Name())
		if !s.isOfRun() {
			s.gpu, s.node = s.run.shareOf(d), nil
		}
		if s.countsForGPU() && a.request.Plots {
			s.node = a.nodeOf(l.Host)
		}
		if a.series != nil && !s.isOfRun() {
			s.seriesSubject = a.series.addSubject(Subject{GPU: &d.GPU, Run: s.run.run, Phase: s.phase}, l)
		}
		if err := a.noteGroup(s, seg.From); err != nil {
			return err
		}
	}
	d.selected = true
	d.sampler.tool = l.Tool
	d.describe(l, seg.StandsIn)
	s.gpu.describe(l, seg.StandsIn)
	s.asRecorded = !l.Spans || l.Scope != observe.Tracked || seg.StandsIn
	return nil
}

func (a *aggregator) nodeOf(host string) *Node {
	for _, n := range a.nodes {
		if n.Name == host {
			return n
		}
	}
	n := newNode(host, stats.NewBins(hostQuantities, a.binLimit(), 0))
	a.nodes = append(a.nodes, n)
	return n
}

// finishLog is called once all segments of a log have come.
func (a *aggregator) finishLog(l *timeline.Log) {
	log := a.logs[l]
	delete(a.logs, l)
	if log != nil {
		log.ended = true
		a.releaseRunsBut(log, nil)
	}
	// The plan holds the log's runs for it even if the filter has excluded all their rows.
	for id := range l.Runs {
		if log == nil || !log.met[id] {
			run, _ := a.runs.hold(id, true)
			run.noteTracked(l)
			a.runs.release(run)
		}
	}
	if !a.runs.plan.Full {
		l.Runs = nil // A quick plan serves only once.
	}
}

// absenceAllowed is for how long a log holds a job that has no more rows.
func (a *aggregator) absenceAllowed(log *openLog) int64 {
	// A quick plan can afford to let go early, since a job that comes back after all only causes a second reading.
	const manyRuns = 250
	if len(log.held) > manyRuns && !a.runs.plan.Full {
		return stats.Hour
	}
	return 24 * stats.Hour
}

// releaseOldRuns keeps the log of a whole node, with thousands of jobs, from holding the bins of all.
func (a *aggregator) releaseOldRuns(log *openLog, now int64) {
	recent, allowed := map[*openRun]bool{}, a.absenceAllowed(log)
	for _, s := range log.subtotals {
		lastRow := max(s.period.Last.Micros, log.Runs[s.runID].To)
		if s.runID.Job == "" || lastRow > now-allowed {
			recent[s.run] = true
		}
	}
	log.tidiedAt = now
	a.releaseRunsBut(log, recent)
}

func (a *aggregator) releaseRunsBut(log *openLog, kept map[*openRun]bool) {
	var released []*openRun
	for _, s := range log.subtotals {
		if kept[s.run] {
			continue
		}
		a.closeSubtotal(s)
		delete(log.byKey, s.subtotalKey)
		if log.held[s.runID] != nil {
			released = append(released, s.run)
			delete(log.held, s.runID)
		}
	}
	log.subtotals = slices.DeleteFunc(log.subtotals, func(s *subtotal) bool { return s.closed })
	for _, run := range released {
		run.noteLog(log)
		a.runs.release(run)
	}
}

// closeSubtotal adds a subtotal to its GPU over all runs, and hands it to its run.
func (a *aggregator) closeSubtotal(s *subtotal) {
	s.closed = true
	s.ledger.addTo(&s.Usage)
	a.weighIfUneven(s)
	chosePhases := len(a.request.Phases) > 0
	if chosePhases || a.request.By == ByPhase {
		a.shortPhases.check(s)
	}
	if chosePhases && s.phasePower.Known() {
		s.Power = s.phasePower
	}
	if s.gpu != nil {
		s.device.addSubtotal(s)
		s.run.sumMemory(s.gpu)
	}
	a.runs.packBins(s)
	s.run.keep(s)
}
