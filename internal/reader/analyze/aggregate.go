package analyze

import (
	"slices"

	"gputrack/internal/reader/observe"
	"gputrack/internal/reader/timeline"
	"gputrack/internal/reader/window"
	"gputrack/internal/stats"
)

// aggregator adds up the timelines of one group of GPUs. Only one goroutine uses it at a time.
//
// A segment lies on the timeline of its run, on that of all logs, or on both, and each has its own subtotals.
// It is primary if its log is the one that speaks for the GPU at that time, and secondary if it can
// only add what that log lacks. It counts if it lies in the selected window and phases.
type aggregator struct {
	request *Request
	runs    *runTable // All aggregators share it.
	series  *Series   // They share this too. It may be nil.
	group   int

	devices []*device // They are indexed by Segment.DeviceNumber.
	logs    map[*timeline.Log]*openLog
	nodes   []*Node
	phases  phaseList

	calendar *Calendar      // It is nil unless rows are by period.
	period   calendarPeriod // The segment that is being added lies in it.

	shortPhases   shortPhases
	unselected    unselectedUse
	simulated     bool
	windowHasHole bool // A GPU left the window and came back, as the clock's offset changed.
}

func (a *aggregator) add(batch []timeline.Item) error {
	for _, item := range batch {
		if item.Finished != nil {
			a.finishLog(item.Finished)
		} else if err := a.addSegment(item.Segment); err != nil {
			return err
		}
	}
	return nil
}

// addSegment adds a segment to the sums of each timeline that it lies on.
func (a *aggregator) addSegment(seg *timeline.Segment) error {
	d := a.deviceOf(seg)
	if a.request.sharesOut(seg) {
		d.keepSelectedShare(seg)
		a.unselected.note(d, seg)
	}
	if seg.Excluded {
		a.addExcluded(d, seg)
		return nil
	}
	if seg.Run != nil {
		if err := a.addTo(d, &d.recentOfRun, forRun, seg); err != nil {
			return err
		}
	}
	if !seg.OfAll {
		return nil
	}
	return a.addByPeriod(d, seg)
}

// addTo adds a segment to its subtotal on one timeline. That is its run's if to is forRun, and else that of all logs.
func (a *aggregator) addTo(d *device, recent *recentSubtotal, to recipients, seg *timeline.Segment) (err error) {
	if !recent.takes(seg, a.periodOrUser(seg.Labels, to)) {
		*recent = recentSubtotal{labels: seg.Labels, run: seg.Run}
		if recent.subtotal, err = a.subtotalOf(d, seg, seg.Labels, to); err != nil {
			return err
		}
	}
	s := recent.subtotal
	isOfRun := to == forRun
	if isOfRun {
		s.see(seg)
	}

	uncut := seg.Interval
	counts := selected(a.request.Phases, seg.Phase) && (s.window == nil || s.cutToWindow(seg))
	if isOfRun && (s.log.hasWork || seg.WorkUnit != "") {
		a.addWork(s, seg, uncut, counts)
	}
	switch isPrimary := seg.Role == timeline.Primary; {
	case isPrimary && counts:
		err = a.addPrimary(s, seg, uncut)
	case isPrimary:
		a.passOver(s, seg)
	case counts:
		err = a.addSecondary(s, seg)
	}
	if err != nil || seg.Events == nil {
		return err
	}
	return a.addEvents(s, seg)
}

// addExcluded takes a segment that was not selected, or that follows a run's last on a GPU. No gap comes after it.
func (a *aggregator) addExcluded(d *device, seg *timeline.Segment) {
	if a.request.choseGPUs() || a.request.choseProcesses() {
		a.unselected.note(d, seg)
	}
	if seg.Role != timeline.Primary {
		return
	}
	c := &d.cursor
	if !seg.OfAll {
		run := a.logOf(seg).held[*seg.Run]
		if run == nil {
			return
		}
		c = &run.on(d).cursor
		if before := c.latest.subtotal; before != nil {
			before.noteNeighbour()
		}
	}
	c.latest.goesOn = false
}

func (a *aggregator) deviceOf(seg *timeline.Segment) *device {
	number := seg.DeviceNumber()
	for len(a.devices) <= number {
		a.devices = append(a.devices, nil)
	}
	if a.devices[number] == nil {
		a.devices[number] = newDevice(seg, a.binLimit(), a.request.Samples)
	}
	return a.devices[number]
}

// passOver takes a primary segment that lies outside the window or the phases.
func (a *aggregator) passOver(s *subtotal, seg *timeline.Segment) {
	c := s.cursor
	leavesWindow := c.latest.counted && c.latest.goesOn && len(a.request.Phases) == 0
	// Only a time on the wall clock can come twice.
	if leavesWindow && a.runs.window.Uses(window.WallClock) {
		c.leftAtOffset = c.latest.offset // A change of the offset may be what ends the window.
	}
	s.follow(seg, seg.Interval, false)
	c.phaseBegins = true
	if s.gpu == nil && !seg.Lost && !s.windowEndsBefore(seg.To, seg.Offset) {
		s.lost = false // The GPU answers again before the selection begins.
	}
	// Utilisation that is always 100 may be a stuck sensor.
	isWork := seg.HasProcesses || seg.Util.Min() < 100
	if seg.Others > 0 || seg.InUse > 0 && isWork {
		s.workedElsewhere = true
	}
}

// addPrimary takes a primary segment that counts. It had the time uncut before the window cut it.
func (a *aggregator) addPrimary(s *subtotal, seg *timeline.Segment, uncut stats.Interval) error {
	d, c := s.device, s.cursor
	if seg.Labels != c.labels || s != c.current || c.phaseBegins {
		if err := a.switchTo(s, seg); err != nil {
			return err
		}
	}
	s.follow(seg, uncut, true)

	// The timeline of all logs tells what is true of the GPU, whichever run is on it.
	if !s.isOfRun() {
		d.managed = d.managed || seg.Managed
		d.sampler.add(seg)
		if d.Board != "" {
			d.measure(seg)
		}
		return a.distribute(s, seg)
	}

	// A run's timeline tells when the run lost its GPU, and when its selected processes were there.
	if seg.Lost && !c.lost {
		s.gpu.noteFault(observe.FaultLost, seg.To)
		s.lost = true
	}
	c.lost = seg.Lost
	if a.request.choseProcesses() {
		s.sharedOut = s.sharedOut || seg.LeftOut > 0
		s.presence.add(seg, whileSelected(seg))
	}
	return a.addPart(s, seg.Observation, seg, 1)
}

// switchTo makes a subtotal its timeline's current one.
func (a *aggregator) switchTo(s *subtotal, seg *timeline.Segment) error {
	if err := a.enter(s, seg, seg.Labels); err != nil {
		return err
	}
	c, before := s.cursor, s.cursor.current
	if before == nil || c.phaseBegins || before.run != s.run || before.phase != s.phase {
		s.repeats++
	}
	if c.leftAtOffset != observe.NoZone && c.leftAtOffset != seg.Offset {
		a.windowHasHole = true
	}
	if !s.isOfRun() {
		a.phases.note(s.device, seg.Phase, seg.From)
	}
	c.current, c.labels = s, seg.Labels
	c.phaseBegins = false
	return nil
}

// addPart adds an observation, which is the segment's or one job's part of it, with a fraction of the segment's usage.
func (a *aggregator) addPart(s *subtotal, o *observe.Observation, seg *timeline.Segment, fraction float64) error {
	s.ledger.add(o, &seg.Usage, fraction, s.log.isAfterCommand(o.Interval))
	s.time += o.Length()
	s.add(o, seg)
	if !s.keepsProcesses {
		return nil
	}
	return a.addProcesses(s, o, seg)
}

// addEvents takes the events of any segment, whether it counts or not.
func (a *aggregator) addEvents(s *subtotal, seg *timeline.Segment) error {
	c, e := s.cursor, seg.Events
	at := seg.Whole.To
	if e.Mark && seg.Role == timeline.Primary && seg.To == at {
		c.phaseBegins = true
	}
	if e.Ending.How != "" && !e.Stop {
		s.log.commandEnd = min(s.log.commandEnd, at)
	}
	if !s.isOfRun() {
		return nil
	}
	s.jobNodes = max(s.jobNodes, seg.JobNodes)
	s.wraps = s.wraps || e.Wraps
	s.run.noteEvents(s.log, seg)
	// A GPU that was lost before the selection may still be missing from it.
	if slices.Contains(e.Faults, observe.FaultLost) && !s.windowEndsBefore(at, seg.Offset) {
		s.lost = true
	}

	if len(e.Faults) == 0 || !selected(a.request.Phases, seg.Phase) || !s.windowHolds(at, seg.Offset) {
		return nil
	}
	if err := a.enter(s, seg, seg.Labels); err != nil {
		return err
	}
	for _, fault := range e.Faults {
		s.gpu.noteFault(fault, at)
	}
	return nil
}
