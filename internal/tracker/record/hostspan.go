package record

import (
	"maps"
	"math"
	"time"

	"gputrack/internal/metric"
	"gputrack/internal/stats"
)

const (
	// CPU time comes in ticks of 10 ms, too coarse for a rate over less than this.
	hostMinStretch = 250 * time.Millisecond
	// A row without a look of its own repeats the row before, unless that is older.
	hostMaxAge = 3 * time.Second
)

// hostSpan gathers the looks at the host since a GPU's last row.
type hostSpan struct {
	looks     int
	latest    time.Time
	rates     map[string]*rate // by the metric's name
	levels    metric.Values    // of the latest look that found a process
	memoryMiB stats.Summary
	lastRow   metric.Values
}

// stretch is an amount in a time.
type stretch struct {
	amount float64
	length time.Duration
}

// rate keeps the stretch of the row before, to lengthen one that is too short.
type rate struct{ current, earlier stretch }

func (s *stretch) add(other stretch) {
	if !math.IsNaN(other.amount) {
		s.amount += other.amount
		s.length += other.length
	}
}

// take returns the amount per second, and begins the next stretch.
func (r *rate) take() float64 {
	taken := r.current
	if taken.length > 0 && taken.length < hostMinStretch {
		taken.add(r.earlier)
	}
	*r = rate{earlier: taken}
	if taken.length < hostMinStretch {
		return math.NaN()
	}
	return taken.amount / taken.length.Seconds()
}

// hostLook is a host.Reading in the metrics' units, and the time that it covers.
type hostLook struct {
	levels, amounts metric.Values
	at              time.Time
	length          time.Duration
	isFirst         bool // Its amounts are of no known time.
}

func (h *hostSpan) add(look hostLook) {
	if h.rates == nil {
		h.rates = map[string]*rate{}
		for name := range look.amounts {
			h.rates[name] = new(rate)
		}
	}
	if !look.isFirst {
		for name, r := range h.rates {
			r.current.add(stretch{look.amounts[name], look.length})
		}
	}
	h.memoryMiB.Add(look.levels[metric.HostMemory.Name])
	// The last look comes when the command has ended, and knows nothing of its limits.
	if h.looks == 0 || !math.IsNaN(look.levels[metric.CPUAllowed.Name]) {
		h.levels = look.levels
	}
	h.looks++
	h.latest = look.at
}

// take returns the cells of a row that ends at the given time.
func (h *hostSpan) take(end time.Time) metric.Values {
	if h.looks == 0 {
		if end.Sub(h.latest) > hostMaxAge {
			return nil
		}
		return h.lastRow
	}
	h.lastRow = maps.Clone(h.levels)
	h.lastRow[metric.HostMemory.Name] = h.memoryMiB.Max()
	for name, r := range h.rates {
		h.lastRow[name] = r.take()
	}
	h.looks = 0
	h.memoryMiB = stats.Summary{}
	return h.lastRow
}
