package analyze

import (
	"cmp"
	"maps"
	"slices"

	"gputrack/internal/energy"
	"gputrack/internal/stats"
)

// This file turns a run's meters (workmeter.go) into its figures of work.
//
// Every GPU's row repeats a report, and so may every rank's log. Of the meters that
// overlap in time, only the longest therefore says what was done, unless
// they count different things (onetotal.go). All GPUs add their energy.

// Work is what a program did in one unit, between its reports. Its zero value stands for no work.
type Work struct {
	Unit string
	Done float64
	Time int64
	// Joules are those that are charged in that time, and UsedJoules those of the GPUs that were used.
	// They are NaN unless all of the time has its energy.
	Joules, UsedJoules float64
}

// Known reports whether there were reports with time between them.
func (w Work) Known() bool { return w.Time > 0 }

// PerSecond is the throughput, or NaN.
func (w Work) PerSecond() float64 {
	return stats.KnownIf(w.Known(), w.Done*float64(stats.Second)/float64(w.Time))
}

// JoulesPerUnit is NaN if nothing was done, or nothing is charged.
func (w Work) JoulesPerUnit() float64 {
	return stats.KnownIf(w.Done > 0 && w.Joules > 0, w.Joules/w.Done)
}

// Works has the work in each unit. Most programs have only one.
type Works []Work

func (all *Works) add(more ...Work) {
	for _, w := range more {
		i := slices.IndexFunc(*all, func(own Work) bool { return own.Unit == w.Unit })
		if i < 0 {
			*all = append(*all, w)
			continue
		}
		own := &(*all)[i]
		own.Done += w.Done
		own.Time += w.Time
		own.Joules += w.Joules
		own.UsedJoules += w.UsedJoules
	}
}

// Main is the work in the unit that was counted for longest.
func (all Works) Main() Work {
	if len(all) == 0 {
		return Work{}
	}
	return slices.MaxFunc(all, func(a, b Work) int {
		return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(b.Unit, a.Unit))
	})
}

// Throughput is the work of one unit over time, within one execution.
type Throughput struct {
	Unit string
	// Bins have one quantity: the units a second, weighed by time.
	// Only their means are the same however rows are joined.
	Bins *stats.Bins
	// Stages has the times at which the program began another phase or another count. Of many, only some are kept.
	Stages []int64
}

// settleWork gives the run and its executions their work. It is called once they have their charges.
func (r *openRun) settleWork() {
	run := r.run
	for _, e := range r.executions {
		if !slices.ContainsFunc(e.parts, func(p *logPart) bool { return p.meters != nil }) {
			continue
		}
		if !run.HasReports {
			run.HasReports, run.phaseWork = true, map[string]Works{}
		}
		// The rows of --by phase are made of the run's shares.
		byPhase := map[string][]*subtotal{}
		for _, s := range e.shares {
			byPhase[s.phase] = append(byPhase[s.phase], s)
		}
		leads, isOneTotal := e.leadingTallies()
		if !isOneTotal {
			run.WorkDoubt = "its trackers report different totals at the same time; give each command its own --label"
		}
		for _, lead := range leads {
			run.Throughputs = append(run.Throughputs, lead.Throughput)
			e.run.Work.add(r.workOf(lead, e.subtotals, func(t *tally) workSum { return t.whole }))
			for phase := range lead.phases {
				works := run.phaseWork[phase]
				works.add(r.workOf(lead, byPhase[phase], func(t *tally) workSum { return t.phases[phase] }))
				run.phaseWork[phase] = works
			}
		}
		if e.run != run {
			run.Work.add(e.run.Work...)
		}
	}
	if run.WorkDoubt != "" {
		run.Work, run.phaseWork, run.Throughputs = nil, nil, nil
	}
}

// leadingTallies returns the tallies that say what was done, in order of time. There are none if two contradict each other.
func (e *execution) leadingTallies() (leads []*tally, isOneTotal bool) {
	var all []*tally
	for _, p := range e.parts {
		for _, m := range p.meters {
			all = slices.AppendSeq(all, maps.Values(m.tallies))
		}
	}
	slices.SortFunc(all, func(a, b *tally) int {
		return cmp.Or(cmp.Compare(b.whole.time, a.whole.time), cmp.Compare(b.whole.done, a.whole.done),
			cmp.Compare(a.counted[0].From, b.counted[0].From), cmp.Compare(a.Unit, b.Unit), cmp.Compare(a.gpu, b.gpu))
	})
	var taken stats.Intervals
	for _, t := range all {
		if slices.ContainsFunc(leads, t.contradicts) {
			return nil, false
		}
		// The clocks of two nodes may differ by a little.
		if float64(overlapOf(taken, t.counted)) > (1-energy.Complete)*float64(t.whole.time) {
			continue
		}
		leads = append(leads, t)
		for _, i := range t.counted {
			taken.Add(i)
		}
	}
	slices.SortFunc(leads, func(a, b *tally) int { return cmp.Compare(a.counted[0].From, b.counted[0].From) })
	return leads, true
}

func overlapOf(a, b stats.Intervals) (length int64) {
	for _, i := range b {
		length += a.Overlap(i)
	}
	return length
}

// workOf adds the energy of some subtotals to one of a leading tally's sums.
func (r *openRun) workOf(lead *tally, subtotals []*subtotal, sumOf func(*tally) workSum) Work {
	w := Work{Unit: lead.Unit, Done: sumOf(lead).done, Time: sumOf(lead).time}
	if len(subtotals) == 0 {
		return w
	}
	used := map[*GPU]bool{}
	for _, g := range r.executionOf(subtotals[0]).run.UsedGPUs() {
		used[g.Overall] = true
	}
	metered := map[*tally]bool{}
	var ofAll, ofUsed []float64
	for _, s := range subtotals {
		g := r.gpus[s.device]
		if g == nil || hoursOf(&s.Charged.Usage) == 0 || lead.counted.Overlap(s.period.Interval()) == 0 {
			continue
		}
		var joules float64
		switch own := r.meters[r.meterKeyOf(s)].tallyLike(lead); {
		case own == nil:
			joules = r.estimateJoules(s, lead.counted, w.Time)
		case !metered[own]:
			metered[own] = true
			joules = sumOf(own).inUseJoules
			if r.run.Basis != ProcessTimes {
				joules += sumOf(own).idleJoules
			}
		}
		missing := overlapOf(lead.counted, g.open.holes)
		isWhole := s.Charged.CoversItsTime() && float64(missing) <= (1-energy.Complete)*float64(lead.whole.time)
		joules = stats.KnownIf(isWhole, joules)
		ofAll = append(ofAll, joules)
		if used[g.Overall] {
			ofUsed = append(ofUsed, joules)
		}
	}
	w.Joules, w.UsedJoules = sumInOrder(ofAll), sumInOrder(ofUsed)
	return w
}

// sumInOrder sorts the terms, so that the rounding is the same whichever core closed its subtotals first.
func sumInOrder(terms []float64) (sum float64) {
	slices.Sort(terms)
	for _, term := range terms {
		sum += term
	}
	return sum
}

// estimateJoules is for a GPU whose own rows lack the reports, as on a node where no rank reports. By the time that
// the reports are known, only the GPU's bins are left. They say which part of the subtotal's energy lies in the counted
// time. That is exact while each row has a bin, and later errs by a part of one bin at each end of a count.
func (r *openRun) estimateJoules(s *subtotal, counted stats.Intervals, workTime int64) float64 {
	g := r.gpus[s.device]
	charged := s.partOf(g.Covered)
	if r.run.Basis == ProcessTimes {
		charged = s.partOf(g.open.inUse)
	}
	var all, inside stats.Summary
	for bin := range g.Bins.Len() {
		watts := g.Bins.Cell(bin, PowerBins).Mean()
		for _, part := range charged.Within(g.Bins.Covered(bin)) {
			all.Merge(stats.Constant(float64(part.Length()), watts))
			inside.Merge(stats.Constant(float64(counted.Overlap(part)), watts))
		}
	}
	if all.Known() && !inside.Known() {
		return 0
	}
	hoursInside := s.Charged.Hours() * inside.Count() / all.Count()
	// A phase may also have come in the counted time without a report. Then it was at work for less.
	hours := min(hoursInside, float64(workTime)/float64(stats.Hour))
	return s.Charged.Joules() * hours / s.Charged.Hours() * inside.Mean() / all.Mean()
}

// partOf returns the part of some times that the subtotal covers.
func (s *subtotal) partOf(times stats.Intervals) (part stats.Intervals) {
	for _, own := range s.covered {
		part = append(part, times.Within(own)...)
	}
	return part
}

// mostPlottedRuns bounds memory. The throughput of more runs would be only specks in a plot.
const mostPlottedRuns = 64

// trimThroughputs lets only the earliest runs keep their bins.
func (t *runTable) trimThroughputs(run *Run) {
	if !t.request.Plots || run.Throughputs == nil {
		run.Throughputs = nil
		return
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.plotted = append(t.plotted, run)
	slices.SortFunc(t.plotted, func(a, b *Run) int {
		return cmp.Or(cmp.Compare(a.First.Micros, b.First.Micros), cmp.Compare(a.Log, b.Log), cmp.Compare(a.Job, b.Job))
	})
	if len(t.plotted) > mostPlottedRuns {
		t.plotted[mostPlottedRuns].Throughputs = nil
		t.plotted = t.plotted[:mostPlottedRuns]
	}
}
