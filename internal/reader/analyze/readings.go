package analyze

import (
	"math"
	"slices"

	"gputrack/internal/metric"
	"gputrack/internal/reader/observe"
	"gputrack/internal/stats"
)

// derivedMetrics are the readings that are not simply the cells of one column, in the order of derive.
var derivedMetrics = [...]metric.Metric{
	metric.PowerLimit, metric.OtherProcesses, metric.OthersMemory,
	metric.Throttling, metric.ThermalLimit, metric.PowerBrake, metric.HWSlowdown, metric.PowerCap,
}

func derive(o *observe.Observation, into *[len(derivedMetrics)]float64) {
	// This is the least that other processes must have held at the GPU's peak.
	othersMemory := o.Others
	if o.Others > 0 {
		othersMemory = max(0, o.WholePeak-o.Memory.Max())
	}
	// An idle GPU has no work that could be slowed.
	throttled := 100 * o.Throttled
	if o.Idle && throttled > 0 {
		throttled = 0
	}
	// All of a span's throttled polls count for each reason that was seen in it.
	by := func(reasons metric.Throttle) float64 {
		if throttled > 0 && o.Throttle&reasons == 0 {
			return 0
		}
		return throttled
	}
	*into = [...]float64{
		o.PowerLimit, o.Others, othersMemory,
		throttled, by(metric.ThrottleSWThermal | metric.ThrottleHWThermal), by(metric.ThrottlePowerBrake),
		by(metric.ThrottleHWSlowdown), by(metric.ThrottleSWPowerCap),
	}
}

// A readingPlan says which metrics are read from the logs, and what for.
//
// It alone sets their order, which is that of Observation.Metrics:
//
//	metrics[:hostQuantities]       are HostMetrics,
//	metrics[hostQuantities:shown]  are Result.Metrics, and
//	metrics[shown:]                are only traced, in any order.
type readingPlan struct {
	metrics []metric.Metric
	shown   int
	// traces has an empty record for each name in Request.Traced.
	traces []traceRecord
}

// tracedReading says where an observation has one of Request.Traced.
type tracedReading struct {
	name      string
	isDerived bool
	place     int // This is its place in derivedMetrics, or else in Observation.Metrics.
}

func newReadingPlan(request *Request) *readingPlan {
	p := &readingPlan{metrics: slices.Concat(HostMetrics[:], request.Reading.Metrics)}
	p.shown = len(p.metrics)
	for _, m := range request.Traced {
		t := &tracedReading{name: m.Name, place: slices.IndexFunc(derivedMetrics[:], m.Is)}
		t.isDerived = t.place >= 0
		if !t.isDerived {
			t.place = p.include(m)
		}
		if !slices.ContainsFunc(p.traces, func(other traceRecord) bool { return other.name == m.Name }) {
			p.traces = append(p.traces, traceRecord{tracedReading: t})
		}
	}
	return p
}

// include returns a metric's place, which is at the end if the metric is new.
// A metric stays OnlyWithWork only if all who ask for it are content with that.
func (p *readingPlan) include(m metric.Metric) int {
	place := slices.IndexFunc(p.metrics, m.Is)
	if place < 0 {
		p.metrics = append(p.metrics, m)
		return len(p.metrics) - 1
	}
	if !m.OnlyWithWork {
		p.metrics[place].OnlyWithWork = false
	}
	return place
}

// gpuMetrics returns those of an observation's metrics that are about the GPU, and that the result shows.
func (p *readingPlan) gpuMetrics(o *observe.Observation) []stats.Summary {
	return o.Metrics[min(len(o.Metrics), hostQuantities):min(len(o.Metrics), p.shown)]
}

// A traceRecord gathers one of Request.Traced on one GPU.
//
// Most readings never change, and then cost next to nothing: the record only counts the polls at
// the first level, and takes bins once there is another. A power limit of 700 W that is lowered
// after six hours gives one piece of six hours, and then a piece for each bin.
type traceRecord struct {
	*tracedReading
	level, polls float64
	steadyTime   stats.Interval
	bins         *stats.Bins
	// unbinned has the readings without a time, and those of the bins once they are gone. It is nil without any.
	unbinned *stats.Summary
}

// addToTraces takes in an observation's readings at this time, unless the GPU held only other people's processes.
func (h *History) addToTraces(plan *readingPlan, o *observe.Observation, when stats.Interval) {
	if h.traces == nil {
		h.traces = slices.Clone(plan.traces)
	}
	if o.OnlyOthers() || o.Polls == 0 {
		return
	}
	var derived [len(derivedMetrics)]float64
	derive(o, &derived)
	// A log that only adds metrics has another view of the processes than the primary one.
	isPrimary := when == o.Interval
	for i := range h.traces {
		switch t := &h.traces[i]; {
		case t.isDerived:
			if x := derived[t.place]; isPrimary && !math.IsNaN(x) && !t.staysAt(x, o.Polls, when) {
				t.addToBins(when, stats.Constant(o.Polls, x))
			}
		case t.place < len(o.Metrics) && o.Metrics[t.place].Known():
			readings := &o.Metrics[t.place]
			if readings.Min() != readings.Max() || !t.staysAt(readings.Max(), readings.Count(), when) {
				t.addToBins(when, *readings)
			}
		}
	}
}

// staysAt counts some polls for the first piece, unless the reading has changed.
func (t *traceRecord) staysAt(level, polls float64, when stats.Interval) bool {
	if t.bins != nil || t.polls > 0 && level != t.level {
		return false
	}
	if t.polls == 0 {
		t.level, t.steadyTime = level, when
	}
	t.polls += polls
	t.steadyTime.To = max(t.steadyTime.To, when.To)
	return true
}

func (t *traceRecord) addToBins(when stats.Interval, readings stats.Summary) {
	if when.To == observe.NoTime {
		t.addUnbinned(readings)
		return
	}
	if t.bins == nil {
		t.bins = traceBins.get()
	}
	t.bins.Add(when, readings)
}

func (t *traceRecord) addUnbinned(readings stats.Summary) {
	if t.unbinned == nil {
		t.unbinned = new(stats.Summary)
	}
	t.unbinned.Merge(readings)
}

func (t *traceRecord) trace() Trace {
	steady := stats.Constant(t.polls, t.level)
	all := steady
	if t.unbinned != nil {
		all.Merge(*t.unbinned)
	}
	for bin := range t.bins.Len() {
		all.Merge(t.bins.Cell(bin, 0))
	}
	return Trace{All: all, steady: steady, steadyTime: t.steadyTime, bins: t.bins}
}

// releaseTraces gives back the bins. With keepSums, each Trace still has its All.
func (h *History) releaseTraces(keepSums bool) {
	for i := range h.traces {
		t := &h.traces[i]
		if t.bins == nil {
			continue
		}
		for bin := 0; keepSums && bin < t.bins.Len(); bin++ {
			t.addUnbinned(t.bins.Cell(bin, 0))
		}
		traceBins.put(&t.bins)
	}
	if !keepSums {
		h.traces = nil // A finding may keep the GPU alive.
	}
}
