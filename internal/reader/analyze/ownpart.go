package analyze

import (
	"slices"

	"gputrack/internal/energy"
	"gputrack/internal/reader/observe"
	"gputrack/internal/reader/timeline"
	"gputrack/internal/stats"
)

// This file says what is left of a run if only some of its processes or GPUs are selected.

// whileSelected returns the part of a segment in which the selected processes were polled. It puts that at the start.
func whileSelected(seg *timeline.Segment) stats.Interval {
	mayMissPolls := seg.LeftOut > 0 && seg.Spans && seg.Polls > 0
	if !mayMissPolls {
		return seg.Interval
	}
	polls := 0.0
	for i := range seg.Processes {
		polls += seg.Processes[i].Polls
	}
	return stats.Interval{From: seg.From, To: seg.From + timeOfPolls(seg, polls)}
}

// whilePresent cuts a run's time down to that of the selected processes in its subtotals.
func whilePresent(active stats.Interval, subtotals []*subtotal) stats.Interval {
	present := observe.Never
	for _, s := range subtotals {
		if s.presence.begun {
			present.Join(s.presence.Period)
		}
	}
	if !present.First.Known() {
		return active
	}
	active = active.Intersect(present.Interval())
	active.To = max(active.To, active.From)
	return active
}

// unselectedUse has, for each run and GPU, the time in which the selection leaves out one of the run's processes.
type unselectedUse map[timeline.RunID]map[*GPU]stats.Intervals

// note is given a segment that is excluded, or that has lost some of its processes.
func (u unselectedUse) note(d *device, seg *timeline.Segment) {
	onlyOtherLogsLost := !seg.Excluded && seg.Unselected == nil
	if !seg.OfAll || seg.InUse == 0 || onlyOtherLogsLost {
		return
	}
	add := func(l *observe.Labels) {
		run := seg.RunOf(l)
		if u[run] == nil {
			u[run] = map[*GPU]stats.Intervals{}
		}
		times := u[run][&d.GPU]
		times.Add(seg.Whole)
		u[run][&d.GPU] = times
	}
	add(seg.Labels)
	for _, p := range seg.Processes {
		if p.Job != seg.Job {
			add(p.Labels)
		}
	}
}

// takesEnergyFrom reports whether the selection leaves out some of the energy of a run's work.
func (u unselectedUse) takesEnergyFrom(run *Run) bool {
	for gpu, times := range u[run.id] {
		isSelected := slices.ContainsFunc(run.GPUs, func(g *GPU) bool { return g == gpu || g.Overall == gpu })
		paysForIdleTime := run.Basis != ProcessTimes
		// Processes that merely follow one another may have a row in common.
		atSameTime := float64(times.Overlap(run.Active)) > (1-energy.Complete)*float64(run.Wall)
		if atSameTime || !isSelected && paysForIdleTime {
			return true
		}
	}
	return false
}

// forgetEnergyOfWork keeps a run's whole work from being set against a part of its energy.
// It comes last, since the rows that were left out may be read after the run is complete.
func (u unselectedUse) forgetEnergyOfWork(run *Run) {
	if !run.HasReports || !u.takesEnergyFrom(run) {
		return
	}
	run.Work.forgetEnergy()
	for _, e := range run.Executions {
		e.Work.forgetEnergy()
	}
	for _, group := range run.groups {
		group.Work.forgetEnergy()
	}
	if run.Work != nil {
		run.WorkDoubt = "the selection leaves out some of the GPUs or processes that did the work"
	}
}

func (all Works) forgetEnergy() {
	for i := range all {
		all[i].Joules, all[i].UsedJoules = unknown, unknown
	}
}

// isSharedOut reports whether processes that were not selected have a share of the energy of the run's GPUs.
func (r *openRun) isSharedOut() bool {
	return slices.ContainsFunc(r.subtotals, func(s *subtotal) bool { return s.sharedOut })
}

// wholePower is the mean of the sum of the GPUs' power while they were in use, whoever pays for it.
func (r *Run) wholePower() float64 {
	sum := 0.0
	for _, g := range r.GPUs {
		if length := g.open.inUse.Length(); length > 0 {
			sum += g.Power.Mean() * float64(length)
		}
	}
	return sum / float64(unionOf(r.GPUs, (*GPU).InUse).Length())
}
