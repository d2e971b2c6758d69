package analyze

import (
	"fmt"
	"math"
	"math/bits"

	"gputrack/internal/csvlog"
	"gputrack/internal/stats"
)

// trackKey names a GPU across logs. Only a UUID does; an index means nothing outside its log.
type trackKey struct {
	id, mig     string
	log         int
	host, model string
}

// track is a GPU while its logs are being read.
type track struct {
	streak streak
	GPU
	ledger    stats.Ledger
	shares    map[string]*share
	ordered   []*share
	processes processTable
	byReason  [8]float64 // throttled polls, by the reason's bit

	overlap
	listed      bool // it has a row in the selection
	hasUUID     bool
	described   *csvlog.Labels // the latest labels that noteLabels took in
	offset      int32          // of its latest row in the window
	leftWindow  bool           // since that row
	lost        bool
	pids        []int
	source      string
	longestSpan struct {
		length int64
		polls  float64
		recurs bool
	}
}

// share is the part of a GPU's record that belongs to one group.
type share struct {
	Tally
	name  string
	start int64
}

// binLimitFor gives strips about a bin to a pixel, and a heat map's many GPUs fewer.
func binLimitFor(gpus int) int {
	const strips, allBins = 32, 1 << 19
	if gpus <= strips {
		return 2048
	}
	return min(512, allBins>>bits.Len(uint(gpus-1)))
}

func (c *collector) trackFor(l *csvlog.Labels) (*track, error) {
	key := trackKey{id: l.GPU, mig: l.MIG}
	if !l.HasUUID {
		key.log, key.host, key.model = len(c.logs), l.Host, l.Model
	}
	if t := c.tracks[key]; t != nil {
		return t, nil
	}
	if len(c.tracks) == MaxGPUs {
		return nil, fmt.Errorf("goes past the limit of %d different GPUs", MaxGPUs)
	}
	if limit := binLimitFor(len(c.tracks) + 1); limit < c.binLimit {
		c.binLimit = limit
		for _, t := range c.ordered {
			for _, bins := range append(t.MetricBins, t.Bins) {
				if bins != nil {
					bins.Shrink(limit)
				}
			}
		}
	}
	t := &track{hasUUID: l.HasUUID, shares: map[string]*share{}, processes: processTable{}, GPU: GPU{
		ID: l.GPU, Host: l.Host, Index: l.Index, Model: l.Model, Capacity: math.NaN(), PowerLimit: math.NaN(), WholePeak: math.NaN(),
		Bins: stats.NewBins(coreBins, c.binLimit),
	}}
	if l.MIG != "" {
		t.ID, t.Board = l.MIG, l.GPU
	}
	if !l.HasUUID {
		t.Log = c.logName
	}
	if l.GPU == "" && l.Layout.Processes {
		c.warnings.add("no GPU id", "%s does not say which GPU a process is on, so memory is summed over all GPUs; add gpu_uuid to nvidia-smi's query", c.logName)
	} else if l.GPU == "" {
		c.warnings.add("no GPU id", "%s does not say which GPU a row is about, so its rows are one series; if N GPUs take turns in it, give --gpus-per-round N", c.logName)
	}
	c.tracks[key], c.ordered = t, append(c.ordered, t)
	return t, nil
}

func (c *collector) shareFor(t *track, l *csvlog.Labels) (*share, error) {
	var name string
	switch c.request.By {
	case ByHost:
		name = l.Host
	case ByJob:
		name = l.Job
	case ByPhase:
		name = l.Phase
	}
	if t.shares[name] == nil {
		t.shares[name] = &share{name: name, start: math.MaxInt64}
		t.ordered = append(t.ordered, t.shares[name])
		return t.shares[name], c.countGroup()
	}
	return t.shares[name], nil
}

// add takes in an observation's polls.
func (t *track) add(c *collector, to *target, rows []csvlog.Record, r *reading) {
	first, tally := &rows[0], &to.share.Tally
	if r.inScope {
		tally.Polls += r.polls
		tally.Util.Add(r.util, r.polls)
		if to.spans {
			tally.Memory.Merge(r.memory.summary(r.polls))
			tally.Power.Merge(r.power.summary(r.polls))
		} else {
			tally.Memory.Add(r.memory.mean)
			tally.Power.Add(r.power.mean)
		}
	}
	if r.To != csvlog.NoTime {
		cells := t.Bins.Cells(r.Interval)
		r.memory.addTo(&cells[MemoryBins], r.polls)
		r.power.addTo(&cells[PowerBins], r.polls)
		cells[UtilBins].Add(r.util, r.util, r.util, r.polls)
	}
	t.addFacts(first, r.Interval, r.polls)
	t.addMetrics(c, to, rows, r, nil)
	if c.request.By == ByProcess {
		t.processes.add(rows, r, c.request.Reading.Metrics, false)
	}
}

// addMetrics takes in each metric that has no bins among except.
func (t *track) addMetrics(c *collector, to *target, rows []csvlog.Record, r *reading, except []*stats.Bins) {
	for i := 0; int(csvlog.MetricField(i)) < len(rows[0].Values); i++ {
		value := metricOf(rows, csvlog.MetricField(i), c.request.Reading.Metrics[i].PerProcess)
		if math.IsNaN(value) || r.polls == 0 || i < len(except) && except[i] != nil {
			continue
		}
		if r.inScope {
			to.share.metricSlot(i).Merge(stats.Summarized(r.polls, value, 0, value))
		}
		if r.To != csvlog.NoTime {
			t.metricBins(i, c.binLimit).Cells(r.Interval)[0].Add(value, value, value, r.polls)
		}
	}
}

func (t *track) metricBins(i, limit int) *stats.Bins {
	for len(t.MetricBins) <= i {
		t.MetricBins = append(t.MetricBins, nil)
	}
	if t.MetricBins[i] == nil {
		t.MetricBins[i] = stats.NewBins(1, limit)
	}
	return t.MetricBins[i]
}

// addFacts takes in what a row tells of the whole GPU, whatever the scope.
func (t *track) addFacts(row *csvlog.Record, span stats.Interval, polls float64) {
	t.addThrottling(row, span, polls)
	if longest := &t.longestSpan; span.Length() >= longest.length {
		longest.length, longest.polls, longest.recurs = span.Length(), polls, span.Length() == longest.length
	}
	raise(&t.Capacity, row.Value(csvlog.GPUMemoryTotal))
	raise(&t.PowerLimit, row.Value(csvlog.PowerLimit))
	raise(&t.WholePeak, orElse(row.Value(csvlog.GPUMemoryPeak), row.Value(csvlog.GPUMemory)))
	if others := row.Value(csvlog.OtherProcesses); others == others {
		t.SeesProcesses = true
		t.Shared = t.Shared || others > 0
	}
}

// raise keeps the highest known value.
func raise(highest *float64, x float64) {
	if x > *highest || *highest != *highest {
		*highest = x
	}
}

func (t *track) addThrottling(row *csvlog.Record, when stats.Interval, polls float64) {
	reasons, known := row.Throttle()
	reasons &= csvlog.ThrottleLimits
	share := row.Value(csvlog.ThrottledPercent) / 100
	if share != share {
		if !known {
			return
		}
		share = oneIf(reasons != 0)
	}
	th := &t.Throttling
	if th.Polls += polls; share == 0 {
		return
	}
	if th.Throttled == 0 {
		th.When = when
	}
	th.Throttled, th.When = th.Throttled+share*polls, th.When.Hull(when)
	for ; reasons != 0; reasons &= reasons - 1 {
		t.byReason[bits.TrailingZeros8(uint8(reasons))&7] += share * polls
	}
}
