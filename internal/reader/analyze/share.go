package analyze

import (
	"slices"

	"gputrack/internal/reader/observe"
	"gputrack/internal/reader/timeline"
)

// This file has a run's share of the totals.
//
// A run's own figures come from its own timelines. Totals count each GPU's time once, so there a
// run has only the time in which its log was primary, and splits that with any job beside it.
// For example, two jobs hold one GPU for the same hour. Each run has an hour, and each share half an hour.

// runOnDevice is what a run needs to follow one GPU. Only that GPU's aggregator uses it.
type runOnDevice struct {
	cursor cursor // It is on the run's own timeline.
	share  *GPU   // This is the GPU within the run's share. It is nil until a segment counts for that.
}

func (r *openRun) on(d *device) *runOnDevice {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.devices[d] == nil {
		if r.devices == nil {
			r.devices = map[*device]*runOnDevice{}
		}
		r.devices[d] = &runOnDevice{cursor: newCursor()}
	}
	return r.devices[d]
}

// cursorFor returns the cursor on the timeline that a subtotal is of.
func (r *openRun) cursorFor(key subtotalKey) *cursor {
	if key.isOfRun() {
		return &r.on(key.device).cursor
	}
	return &key.device.cursor
}

// shareOf returns the record of a GPU within the run's share. It has no bins.
func (r *openRun) shareOf(d *device) *GPU {
	on := r.on(d)
	if on.share == nil {
		open := &openHistory{processes: map[processKey]*Process{}}
		on.share = &GPU{Overall: &d.GPU, Figures: noFigures, History: &History{open: open}}
	}
	return on.share
}

// sumShares folds the subtotals of a complete run's share by GPU, in the order of the run's GPUs.
func (r *openRun) sumShares() (shares []*GPU) {
	for _, s := range r.shares {
		if s.gpu != nil && s.countsFor&forShare != 0 {
			s.gpu.add(&s.Figures)
			s.gpu.open.subtotals = append(s.gpu.open.subtotals, s)
		}
	}
	byOverall := map[*GPU]*GPU{}
	for d, on := range r.devices {
		byOverall[&d.GPU] = on.share
	}
	run, hours := r.run, 0.0
	for _, g := range run.GPUs {
		if share := byOverall[g.Overall]; share != nil {
			shares = append(shares, share)
			for _, p := range share.Processes {
				p.log = nil // The result must not keep the plan alive.
			}
			run.charges = append(run.charges, gpuCharge{g.Overall, share.Charged})
			hours += hoursOf(&share.Usage)
		}
	}
	run.Overlapped = run.exceedsShare(hours)
	return shares
}

// exceedsShare reports whether the run has more GPU-hours than count for it in the totals.
func (r *Run) exceedsShare(hours float64) bool {
	const tolerance = 1e-9 // Sums of time are rounded.
	return hours < (1-tolerance)*hoursOf(&r.Usage)
}

// distribute adds a segment of the timeline of all logs to its subtotal, unless several runs are on the GPU at once.
//
// Then the GPU gets the memory of them all, and each job's share that of its own processes and an equal
// part of the usage. For example, job 11 holds 1,000 MiB and job 22 holds 70,000 MiB for an hour at 100 W.
// The GPU gets 71,000 MiB, and each share its own memory, half a GPU-hour and 50 Wh.
func (a *aggregator) distribute(s *subtotal, seg *timeline.Segment) error {
	if a.series != nil && !seg.OnlyOthers() {
		a.series.add(&s.seriesSubject, seg)
	}
	jobs, fractions := payers(seg, a.request.By)
	if len(jobs) <= 1 && !seg.GPUMemory.Known() {
		return a.addPart(s, seg.Observation, seg, 1)
	}

	if s.countsForGPU() {
		ofGPU, err := a.enteredSubtotal(s.device, seg, seg.Labels, forGPU)
		if err != nil {
			return err
		}
		whole := *seg.Observation
		if seg.GPUMemory.Known() {
			whole.Memory = seg.GPUMemory
		}
		ofGPU.add(&whole, seg)
	}
	if len(jobs) <= 1 {
		jobs, fractions = []observe.Observation{*seg.Observation}, []float64{1}
	}
	for i := range jobs {
		ofJob, err := a.enteredSubtotal(s.device, seg, jobs[i].Labels, forShare)
		if err != nil {
			return err
		}
		if err := a.addPart(ofJob, &jobs[i], seg, fractions[i]); err != nil {
			return err
		}
	}
	return nil
}

// payers returns a segment as each of its jobs would have it, and the fraction of its usage that each pays.
// Jobs pay equal parts. For rows by user, it is divided by user too, and each process has an equal part.
func payers(seg *timeline.Segment, by Grouping) (parts []observe.Observation, fractions []float64) {
	switch {
	case by == ByUser && len(seg.Processes) > 1:
		parts = seg.Split(func(l *observe.Labels) string { return l.Job + "\n" + l.Account() })
		sharing := seg.Sharing()
		for i := range parts {
			fractions = append(fractions, sharing.Of(parts[i].Processes...))
		}
	case seg.HasSeveralJobs():
		parts = seg.ByJob()
		fractions = slices.Repeat([]float64{1 / float64(len(parts))}, len(parts))
	}
	return parts, fractions
}
