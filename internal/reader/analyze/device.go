package analyze

import (
	"cmp"
	"math"
	"slices"

	"gputrack/internal/energy"
	"gputrack/internal/reader/observe"
	"gputrack/internal/reader/timeline"
	"gputrack/internal/stats"
)

// device is a GPU over all runs, while its timeline is being read.
type device struct {
	GPU
	board      observe.Board
	selected   bool // It has a segment that counts.
	binLimit   int  // It is 0 without plots.
	period     observe.Period
	boardShare energy.Usage
	meter      energy.Meter // Only a MIG instance uses it, since its own row has all of its board's energy.
	sampler    sampler
	measuredTo int64
	cursor     cursor // It is on the timeline of all logs.

	// The next segment is likely to belong to the subtotal of the one before it.
	recentOfAll, recentOfRun recentSubtotal

	needsOthersTime        bool // The driver's samples will be read, which must leave out othersTime.
	othersTime             stats.Intervals
	wholeRows, cutRows     peaks // These are of the rows inside the window, and of those that it cuts.
	elsewhere              peaks // These were seen only by logs that were not primary.
	managed, weighedByTime bool
	sharedOut              bool // Processes that were not chosen have a share of its energy.
}

type recentSubtotal struct {
	*subtotal
	labels *observe.Labels
	run    *timeline.RunID
}

func (r *recentSubtotal) takes(seg *timeline.Segment, periodOrUser string) bool {
	isAlike := seg.Labels == r.labels && seg.Run == r.run
	return isAlike && seg.Log == r.log.Log && !r.closed && r.periodOrUser == periodOrUser
}

type peaks struct{ memory, power float64 }

func (p *peaks) raise(other peaks) {
	stats.UpdateMax(&p.memory, other.memory)
	stats.UpdateMax(&p.power, other.power)
}

func (p peaks) applyTo(f *Figures) {
	f.Memory.RaiseMax(p.memory)
	f.Power.RaiseMax(p.power)
}

func newDevice(seg *timeline.Segment, binLimit int, needsOthersTime bool) *device {
	d := &device{
		GPU:             GPU{ID: seg.Device.ID, Figures: noFigures, HasLows: true},
		board:           seg.Device.Board,
		binLimit:        binLimit,
		period:          observe.Never,
		cursor:          newCursor(),
		needsOthersTime: needsOthersTime,
	}
	d.Overall = &d.GPU
	if seg.Device.MIG != "" {
		d.ID, d.Board = seg.Device.MIG, seg.Device.ID
	}
	if seg.Device.File != "" {
		d.Log = seg.Log.Name()
	}
	if binLimit > 0 {
		d.Bins = stats.NewBins(coreBins, binLimit, 0)
	}
	return d
}

func appendName(names []string, name string) []string {
	if name == "" || len(names) == maxNames || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

// describe takes in the labels of a segment that counts.
func (g *GPU) describe(l *observe.Labels, standsIn bool) {
	scope := l.Scope
	if standsIn {
		scope = observe.WholeGPU
	}
	g.Scope = commonScope(g.Scope, scope)
	g.Host = cmp.Or(g.Host, l.Host)
	g.Index = cmp.Or(g.Index, l.Index)
	g.Model = cmp.Or(g.Model, l.Model)
	g.Ranks = appendName(g.Ranks, l.Rank)
	g.HasProcessRows = g.HasProcessRows || l.HasProcesses
	g.HasLows = g.HasLows && l.HasLow && !standsIn
}

func commonScope(a, b observe.Scope) observe.Scope {
	if a != b && a != observe.DefaultScope && b != observe.DefaultScope {
		return observe.MixedScope
	}
	return cmp.Or(a, b)
}

func (d *device) plot(when stats.Interval, o *observe.Observation, metrics []stats.Summary) {
	d.Covered.Add(when)
	if d.Bins == nil {
		return
	}
	addToBins(d.Bins, when, o)
	for i, m := range metrics {
		if !m.Known() {
			continue
		}
		for len(d.MetricBins) <= i {
			d.MetricBins = append(d.MetricBins, nil)
		}
		if d.MetricBins[i] == nil {
			d.MetricBins[i] = stats.NewBins(1, d.binLimit, 0)
		}
		d.MetricBins[i].Add(when, m)
	}
}

// measure adds a MIG instance's own time, at its board's power.
func (d *device) measure(seg *timeline.Segment) {
	if seg.From != d.measuredTo {
		d.meter.Break()
	}
	d.measuredTo = seg.To
	d.meter.Add(&d.Usage, &energy.Span{
		Length:     seg.Length(),
		Polls:      seg.Polls,
		InUse:      seg.InUse,
		Watts:      seg.Watts,
		InUseWatts: seg.InUseWatts,
		Limit:      seg.PowerLimit,
		Counter:    stats.KnownIf(seg.To == seg.Whole.To, seg.Counter),
		Module:     seg.Module,
	})
}

// addSubtotal takes in a subtotal that is closed.
func (d *device) addSubtotal(s *subtotal) {
	if s.isOfRun() {
		return
	}
	if s.countsForGPU() {
		d.merge(&s.Figures)
	}
	d.SeesProcesses = d.SeesProcesses || s.gpu.SeesProcesses
	d.period.Join(s.period)
	d.boardShare.Add(&s.Usage, 1)
}

func (d *device) close(binLimit int) {
	d.meter.Break()
	if d.Board == "" {
		d.Usage = d.boardShare
	}
	// The result must not keep the plan alive.
	d.cursor = cursor{}
	d.recentOfAll, d.recentOfRun = recentSubtotal{}, recentSubtotal{}

	d.HasLows = d.HasLows && !d.managed
	d.finish(d.elsewhere)
	for _, bins := range append(d.MetricBins, d.Bins) {
		if bins != nil {
			bins.Shrink(binLimit)
		}
	}
}

// finish completes a GPU's figures with what other logs than the primary ones have added.
func (g *GPU) finish(elsewhere peaks) {
	elsewhere.applyTo(&g.Figures)
	g.Polls = max(g.Polls, math.Round(g.Memory.Count()))
}
