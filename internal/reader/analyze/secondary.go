package analyze

import (
	"gputrack/internal/reader/timeline"
	"gputrack/internal/stats"
)

// addSecondary takes what a log adds while another is primary.
func (a *aggregator) addSecondary(s *subtotal, seg *timeline.Segment) error {
	c := s.cursor
	primary := c.current
	// Extra processes count for their own run's share if that pays for them. Its first poll has no time to pay for.
	ofAnotherRun := primary != nil && primary.run != s.run
	countsForOwnShare := seg.Usage.Hours() > 0 || ofAnotherRun && seg.Length() == 0
	if seg.Role == timeline.ExtraProcesses && countsForOwnShare && !s.isOfRun() {
		ofJob, err := a.enteredSubtotal(s.device, seg, seg.Labels, forShare)
		if err != nil {
			return err
		}
		return a.distribute(ofJob, seg)
	}
	if primary == nil || primary.closed {
		return nil
	}
	switch {
	case seg.Role == timeline.ExtraProcesses:
		if primary.keepsProcesses {
			return a.addProcesses(primary, seg.Observation, seg)
		}
	case seg.Role == timeline.ExtraMetrics:
		primary.addSummaries(seg.Observation, stats.Interval{From: seg.To, To: seg.To})
		a.raisePeaks(primary, seg)
	case seg.Polls > 0:
		a.raisePeaks(primary, seg)
	case primary.log == s.log && c.latest.counted && c.latest.goesOn && seg.To > c.latest.end:
		primary.follow(seg, seg.Interval, true) // The tracker was there, but could not read the GPU.
	}
	return nil
}

// raisePeaks keeps a peak that only another log than the primary one has seen, since its polls fall at other times.
func (a *aggregator) raisePeaks(primary *subtotal, seg *timeline.Segment) {
	if !seg.InScope || seg.StandsIn || seg.Scope != primary.gpu.Scope {
		return
	}
	seen := peaks{memory: seg.Peak, power: seg.Power.Max()}
	if primary.isOfRun() {
		primary.gpu.open.elsewhere.raise(seen)
		seen.applyTo(&primary.Figures)
		return
	}
	d := primary.device
	d.elsewhere.raise(seen)
	if seen.memory > primary.Memory.Max() {
		d.Bins.RaiseMax(seg.Interval, MemoryBins, seen.memory)
	}
	if primary.isGroupOf(seg, a.request.By) {
		seen.applyTo(&primary.Figures)
	}
}

// isGroupOf reports whether all of another log's segment belongs to the subtotal's row of --by.
func (s *subtotal) isGroupOf(seg *timeline.Segment, by Grouping) bool {
	ofSameJob := seg.Job == s.runID.Job && !seg.HasSeveralJobs()
	// A row of the other log may span several phases, and does not tell in which its peak lies.
	if by == ByUser && (len(seg.Processes) > 1 || seg.Account() != s.periodOrUser) {
		return false
	}
	return ofSameJob && (by != ByPhase || seg.Phase == s.phase)
}
