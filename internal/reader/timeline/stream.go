package timeline

import (
	"slices"

	"gputrack/internal/reader/observe"
)

// stream is one log's observations of one device.
//
// Each observation goes to two timelines: that of its board over all logs, and that of its run on the
// board. A run's timeline gets nothing from other runs, so the run is the same whatever is read beside it.
// For example, one tracker follows a whole job from 10:00 to 12:00, and another a step of it from 10:30
// to 11:00. The board has two hours, the job's run has two, and the step's run has half an hour.
//
// A stream's watermark is a time before which none of its further observations will lie. An observation
// is final if no other can still come to share its time. A timeline need not wait with a final one.
// Any other waits there until the board advances to the lowest watermark of its streams.
type stream struct {
	log       *mergingLog
	board     *board
	instance  *instance
	end       int64 // The last observation ends here. It is never if the plan does not know.
	watermark int64 // After the last observation it is never, which is later than any time.

	job      string
	jobStart int64
	polls    observe.Trapezoids
	managed  observe.ManagedMemory

	// These are of the latest observation.
	labels   *observe.Labels // They are nil if it had several jobs.
	runs     []*timeline     // It went to these timelines of runs.
	previous reading
}

// add takes over the next observation, which has its length by now.
func (s *stream) add(o *observe.Observation) error {
	b, m := s.board, s.board.all.merger
	if o.To != observe.NoTime {
		// A quick plan counts on time order, and the board's timeline is already past this time.
		if o.From < b.all.now && !m.plan.Full {
			return ErrNeedFullScan
		}
		s.advanceWatermark(o)
	}

	// The merger's watermark speaks for the logs that are not open yet.
	isFinal := len(b.streams) == 1 && o.To <= min(s.watermark, m.watermark)
	if isFinal && s.timelinesAgree(o) {
		s.addToBoth(o)
		return nil
	}
	runsChanged := s.addToRuns(o, isFinal)
	s.previous = reading{at: o.To, joules: o.Counter}
	segment := m.newSegment(o, s.log, s.instance)
	segment.OfAll = true
	b.all.add(segment, isFinal)
	// An advance is costly, so it waits for several segments, or for a run that may have ended.
	if len(b.all.waiting) >= b.advanceAt || runsChanged && isFinal {
		b.advance()
	}
	return b.checkLimit(s.log)
}

// advanceWatermark is given the stream's latest observation, which must have a time.
func (s *stream) advanceWatermark(o *observe.Observation) {
	switch {
	case o.Spans && s.log.part.source.spool != nil:
		// A spool sorts spans by their start, and they may overlap.
		s.watermark = o.From - 1
	case o.To >= s.end:
		s.watermark = never
	default:
		s.watermark = o.To
	}
}

func (s *stream) addPolls(polls []*observe.Observation) error {
	for _, o := range polls {
		if err := s.add(o); err != nil {
			return err
		}
	}
	return nil
}

// continuesRun reports whether an observation is of the same single run as the one that it adjoins.
func (s *stream) continuesRun(o *observe.Observation) bool {
	return o.Labels == s.labels && o.From == s.previous.at && !o.HasSeveralJobs() && !s.runs[0].dropped
}

// timelinesAgree reports whether the board's timeline and the run's would make the same segment of an observation.
func (s *stream) timelinesAgree(o *observe.Observation) bool {
	if !s.board.all.merger.options.ReadOnly || !s.continuesRun(o) || o.Length() == 0 || o.Polls == 0 {
		return false
	}
	all, ofRun := s.board.all, s.runs[0]
	return all.isSettledAt(o.From) && ofRun.isSettledAt(o.From) && all.meter.Agrees(&ofRun.meter, o.Counter)
}

// addToBoth lets one segment serve both timelines. That is the usual case, and saves a tenth of the reader's time.
func (s *stream) addToBoth(o *observe.Observation) {
	all, ofRun := s.board.all, s.runs[0]
	segment := all.merger.newSegment(o, s.log, s.instance)
	segment.Run, segment.OfAll = &ofRun.run, true
	all.add(segment, true)

	ofRun.now = all.now
	ofRun.meter.Follow(&all.meter)
	i := ofRun.instanceOf(o.Device, s.instance.number)
	i.polledTo, i.polledInScope = o.To, o.InScope
	s.previous = reading{at: o.To, joules: o.Counter}
}

// addToRuns gives each of an observation's runs a copy with that run's processes. It
// reports whether they are other runs than those of the observation before it.
func (s *stream) addToRuns(o *observe.Observation, isFinal bool) (changed bool) {
	if s.continuesRun(o) {
		s.runs[0].add(s.copyFor(s.runs[0], o), isFinal)
		return false
	}

	var jobs []observe.Observation
	s.labels = nil
	if o.HasSeveralJobs() {
		jobs = o.ByJob()
	} else if !o.Excluded {
		jobs, s.labels = []observe.Observation{*o}, o.Labels
	}
	// These are the runs of the observation before. Those that the loop does not meet have left the GPU.
	unmet := map[RunID]bool{}
	for _, t := range s.runs {
		unmet[t.run] = true
	}
	before := s.runs
	s.runs = make([]*timeline, len(jobs))
	for i := range jobs {
		run := s.log.runAt(o.To, jobs[i].Labels)
		t := s.board.timelineOf(run)
		segment := s.copyFor(t, &jobs[i])
		if !unmet[run] {
			segment.before = s.previous
			changed = true
		}
		t.add(segment, isFinal)
		s.runs[i] = t
		delete(unmet, run)
	}

	// A run that has left the GPU gets one more observation, which is marked as excluded.
	// It shows that the log went on, and its counter settles the run's last energy.
	for _, t := range slices.DeleteFunc(before, func(t *timeline) bool { return !unmet[t.run] }) {
		t = s.board.timelineOf(t.run)
		segment := s.copyFor(t, o)
		labels := *o.Labels
		labels.Excluded = true
		segment.Labels = &labels
		t.add(segment, isFinal)
		changed = true
	}
	return changed
}

func (s *stream) copyFor(t *timeline, o *observe.Observation) *Segment {
	segment := t.merger.newSegment(o.Clone(), s.log, t.instanceOf(o.Device, s.instance.number))
	segment.Run = &t.run
	return segment
}
