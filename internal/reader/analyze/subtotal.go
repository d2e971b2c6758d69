package analyze

import (
	"gputrack/internal/energy"
	"gputrack/internal/reader/observe"
	"gputrack/internal/reader/timeline"
	"gputrack/internal/reader/window"
	"gputrack/internal/stats"
)

// subtotal gathers the segments of one log that have one key. The figures
// of every GPU, run and row of --by are sums of subtotals.
//
// A subtotal is of its run's timeline, or of the timeline of all logs, where it is part of the run's share.
// It is opened by its first segment, entered by the first that counts, and closed when its log is finished with it.
type subtotal struct {
	// These are set when it is opened.
	subtotalKey
	log         *openLog
	run         *openRun
	readings    *readingPlan
	cursor      *cursor
	host, model string
	window      *window.Window // It is nil if all time is selected.
	hasOwner    bool           // All of its run is one user's.
	// keepsProcesses is false for a share, unless processes are the rows of the table.
	keepsProcesses bool

	// These are set when it is entered.
	gpu           *GPU  // This is its GPU within its run, or within that run's share.
	node          *Node // This is its node within its run. A share has that over all runs for plots, and else nil.
	seriesSubject int
	asRecorded    bool // Its log is another tool's, or its scope the whole GPU.

	// These go by the segments that count.
	Figures
	ledger      ledger
	period      observe.Period
	covered     stats.Intervals // This is the time of its segments. Other logs or phases may have had the rest of its period.
	time        int64
	repeats     int // Its phase began so often.
	cutByWindow bool
	phasePower  stats.Summary // This stands for Power in a phase that is too short for the sensor.
	steps       stepRange
	weights     *timeWeights // It is nil unless polls may have to be weighed by time.
	processes   []*Process   // These were in the latest segment, which saves looking them up.

	closed bool

	runEvidence // Only a subtotal of a run's timeline has it.
}

// runEvidence is what a subtotal tells of its run beyond the figures.
type runEvidence struct {
	// These go by every segment, whether it counts or not. A time is observe.NoTime until there is one.
	lastRow         int64
	lastInUse       int64
	workedUntil     int64 // This is the last row, but for idle ones after the wrapped command.
	rowLength       int64 // This is the longest row.
	workedElsewhere bool  // Its GPU had work in time that does not count for the run, and so was not unused.
	wraps           bool  // Its tracker wraps a command.
	maybeOwn        bool  // A process that was left out may be the run's own.
	jobNodes        int
	lost            bool       // Its GPU did not answer at some time of the selection.
	meter           *workMeter // It is nil until its log has reported work.

	// These go by the segments that count.
	sharedOut  bool          // Processes that were not chosen have a share of its energy.
	presence   presence      // It is kept only if processes were chosen.
	hostMemory stats.Summary // A node has this only for the whole run, and not for an execution.
}

// see takes in any segment of a run's timeline, whether it counts or not.
func (s *subtotal) see(seg *timeline.Segment) {
	end := seg.Whole.To
	s.lastRow = max(s.lastRow, end)
	if seg.Rows == 1 {
		s.rowLength = max(s.rowLength, seg.Whole.Length())
	}
	s.maybeOwn = s.maybeOwn || seg.MaybeOwn
	if _, follows := seg.Follows(); follows {
		s.noteNeighbour()
	}
	if seg.InUse > 0 {
		s.lastInUse = max(s.lastInUse, end)
	}
	if seg.InUse > 0 || !s.log.isAfterCommand(seg.Whole) {
		s.workedUntil = max(s.workedUntil, end)
	}
}

// noteNeighbour is called if the subtotal's log has rows of another run on its GPU.
// The time between a node's jobs is a run of its own, but its GPU is not unused.
func (s *subtotal) noteNeighbour() {
	s.workedElsewhere = s.workedElsewhere || s.runID.Job == ""
}

// cutToWindow reports whether any of a segment lies in the window, and cuts it down to that.
func (s *subtotal) cutToWindow(seg *timeline.Segment) bool {
	if seg.Length() == 0 {
		return s.windowHolds(seg.To, seg.Offset)
	}
	// A single poll and the time before it can lie on either side of the window's edge.
	hasPoll := !seg.Spans && s.windowHolds(seg.To, seg.Offset)
	inside := s.window.Clip(seg.Interval, observe.OffsetMicros(seg.Offset))
	if inside.Length() <= 0 && !hasPoll {
		return false
	}
	isCut := inside != seg.Interval
	if isCut {
		seg.Clip(inside)
		s.cutByWindow = true
	}
	if !seg.Spans && !hasPoll && seg.Rows == 1 {
		seg.KeepShare(0)
	}
	if seg.InScope && !s.isOfRun() {
		rows := &s.device.wholeRows
		if isCut && seg.Spans {
			rows = &s.device.cutRows
		}
		rows.raise(peaks{memory: seg.Memory.Max(), power: seg.Power.Max()})
	}
	return true
}

// selectedPart returns the part of some time that lies in the subtotal's window.
func (s *subtotal) selectedPart(i stats.Interval, offset int32) stats.Interval {
	if s.window != nil {
		i = s.window.Clip(i, observe.OffsetMicros(offset))
	}
	i.To = max(i.To, i.From)
	return i
}

func (s *subtotal) windowEndsBefore(at int64, offset int32) bool {
	return s.window != nil && s.window.Clip(stats.Interval{From: at, To: at}, observe.OffsetMicros(offset)).To < at
}

func (s *subtotal) windowHolds(at int64, offset int32) bool {
	return s.window == nil || s.window.Holds(stats.Interval{From: at, To: at}, observe.OffsetMicros(offset))
}

// add takes in the polls of an observation, which is the segment's or a part of it.
func (s *subtotal) add(o *observe.Observation, seg *timeline.Segment) {
	if !o.Spans {
		s.steps.add(seg)
	}
	s.addSummaries(o, o.Interval)
	if o.InScope {
		s.Polls += o.Polls
	}
	s.Occupied = s.Occupied || o.InUse > 0
	if o.Others >= 0 {
		s.gpu.SeesProcesses = true
	}
	if o.Others > 0 {
		s.noteOthers(o)
	}
	if s.isOfRun() {
		s.addToHistory(o, &seg.Usage)
	}
}

func (s *subtotal) addToHistory(o *observe.Observation, usage *energy.Usage) {
	h := s.gpu.History
	h.Time += o.Length()
	if o.OnlyOthers() {
		h.endPause()
		return
	}
	h.open.noteTime(o)
	if h.open.memory.IsLong() {
		s.run.sumMemory(s.gpu)
	}
	h.noteActivity(o, usage)
}

func (s *subtotal) noteOthers(o *observe.Observation) {
	s.Shared = true
	if !o.OnlyOthers() {
		s.Mixed = s.Mixed || !o.StandsIn
		return
	}
	s.OthersTime += o.Length()
	if s.countsForGPU() && s.device.needsOthersTime {
		s.device.othersTime.Add(o.Interval)
	}
}

// addSummaries adds an observation's summaries to the figures, and to the bins at this time.
func (s *subtotal) addSummaries(o *observe.Observation, when stats.Interval) {
	var metrics []stats.Summary
	if !o.OnlyOthers() {
		metrics = s.readings.gpuMetrics(o)
		s.addPolls(o, metrics)
		if s.weights != nil {
			s.weights.add(o, when, s.readings)
		}
	}
	stats.UpdateMax(&s.Capacity, o.Capacity)
	stats.UpdateMax(&s.Usable, o.Usable)
	stats.UpdateMax(&s.PowerLimit, o.PowerLimit)
	if s.isOfRun() {
		s.gpu.addToTraces(s.readings, o, when)
	}
	if when.To == observe.NoTime {
		return
	}
	s.period.Include(when, o.Offset)
	s.cover(when)
	if s.keepsProcesses {
		s.gpu.Covered.Add(when)
	}
	if s.isOfRun() {
		addToBins(s.gpu.Bins, when, o)
		if len(o.Metrics) > HostMemory {
			s.hostMemory.Merge(o.Metrics[HostMemory])
		}
	} else if s.countsForGPU() {
		s.device.plot(when, o, metrics)
	}
	if s.node != nil {
		s.node.add(o)
	}
}

// cover adds some time to s.covered. A phase may come a million times, so the whole period replaces too many intervals.
func (s *subtotal) cover(when stats.Interval) {
	const mostIntervals = 16
	s.covered.Add(when)
	if len(s.covered) > mostIntervals {
		s.covered = append(s.covered[:0], s.period.Interval())
	}
}

// addToBins takes bins like GPU.Bins.
func addToBins(bins *stats.Bins, when stats.Interval, o *observe.Observation) {
	var cells [coreBins]stats.Summary
	cells[MemoryBins] = o.Memory
	if !o.OnlyOthers() {
		cells[PowerBins] = o.Power
		cells[UtilBins] = o.Util
	}
	bins.Add(when, cells[:]...)
}

// addPolls is given the metrics of the observation that are about the GPU.
func (f *Figures) addPolls(o *observe.Observation, metrics []stats.Summary) {
	f.AllUtil.Merge(o.Util)
	stats.UpdateMax(&f.WholePeak, o.WholePeak)
	if !o.InScope {
		return
	}
	f.Memory.Merge(o.Memory)
	f.Power.Merge(o.Power)
	f.Util.Merge(o.Util)
	for i, m := range metrics {
		mergeAt(&f.Metrics, i, m)
	}
}
