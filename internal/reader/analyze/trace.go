package analyze

import (
	"math"
	"slices"

	"gputrack/internal/metric"
	"gputrack/internal/stats"
)

// A Trace is one reading over the time of a run, as a list of pieces in time order.
// Its zero value is that of a reading which the log lacks. Only All outlasts Request.Judge.
//
// The first piece may be long, if the reading stayed the same in it. The others are bins.
type Trace struct {
	All stats.Summary // This sums up the whole run.

	steady     stats.Summary
	steadyTime stats.Interval
	bins       *stats.Bins
	quantity   int
}

// Len is the number of pieces.
func (t *Trace) Len() int {
	if t.steady.Known() {
		return 1 + t.bins.Len()
	}
	return t.bins.Len()
}

// At returns the time of a piece, and the readings in it, which may be none.
func (t *Trace) At(piece int) (stats.Interval, stats.Summary) {
	if t.steady.Known() {
		if piece == 0 {
			return t.steadyTime, t.steady
		}
		piece--
	}
	return t.bins.Covered(piece), t.bins.Cell(piece, t.quantity)
}

// MeanAt is a faster At, for loops that need only the mean and the count of the readings.
func (t *Trace) MeanAt(piece int) (when stats.Interval, mean, count float64) {
	if t.steady.Known() {
		when, readings := t.At(piece)
		return when, readings.Mean(), readings.Count()
	}
	mean, count = t.bins.Mean(piece, t.quantity)
	return t.bins.Covered(piece), mean, count
}

// Over sums up the readings in some time. A bin counts wholly if its middle lies in
// that time, and else not at all. So a time that is shorter than a bin may have no readings.
func (t Trace) Over(when stats.Interval) stats.Summary {
	sum := t.bins.Over(when, t.quantity)
	if overlap := t.steadyTime.Intersect(when).Length(); overlap > 0 {
		sum.Merge(t.steady.Part(float64(overlap) / float64(t.steadyTime.Length())))
	}
	return sum
}

// Reached returns the time from the first piece with a reading of at least this level to the last.
func (t Trace) Reached(level float64) (hull stats.Interval, ever bool) {
	for piece := range t.Len() {
		when, readings := t.At(piece)
		switch reached := readings.Max() >= level; {
		case reached && ever:
			hull = hull.Hull(when)
		case reached:
			hull, ever = when, true
		}
	}
	return hull, ever
}

// Peak returns the time of the first piece that has the highest reading, and that reading.
func (t Trace) Peak() (when stats.Interval, peak float64) {
	peak = unknown
	for piece := range t.Len() {
		covered, readings := t.At(piece)
		if readings.Max() > peak || math.IsNaN(peak) {
			when, peak = covered, readings.Max()
		}
	}
	return when, peak
}

// Trace returns a reading of one of the run's GPUs, or of that GPU's host. Memory, power,
// utilisation and the host's side are always kept. Any other is empty unless Request.Traced has it.
func (r *Run) Trace(g *GPU, m metric.Metric) Trace {
	switch {
	case m.PerHost:
		return r.Node(g.Host).Trace(m)
	case m.Is(metric.Memory):
		return Trace{All: g.Memory, bins: g.Bins, quantity: MemoryBins}
	case m.Is(metric.Power):
		return Trace{All: g.Power, bins: g.Bins, quantity: PowerBins}
	case m.Is(metric.Utilization):
		return Trace{All: g.AllUtil, bins: g.Bins, quantity: UtilBins}
	}
	for i := range g.traces {
		if g.traces[i].name == m.Name {
			return g.traces[i].trace()
		}
	}
	return Trace{}
}

// Trace returns one of HostMetrics. The node may be nil.
func (n *Node) Trace(m metric.Metric) Trace {
	if n == nil {
		return Trace{}
	}
	quantity := slices.IndexFunc(HostMetrics[:], m.Is)
	return Trace{All: n.HostFigures[quantity], bins: n.Bins, quantity: quantity}
}

// Trace returns the process's memory.
func (p *Process) Trace() Trace { return Trace{All: p.Memory, bins: p.Bins} }
