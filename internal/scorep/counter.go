package scorep

import (
	"math"
	"time"

	"gputrack/internal/metric"
)

// counter is one metric of one GPU, or of the host.
type counter struct {
	metric.Metric
	id       int
	place    string // in its name
	hardware string // in its description
	lacking  bool   // it cannot be read, so Score-P is not told of it
	latest   time.Duration
}

// form gives a metric the unit and type of Score-P's NVML plugin, which counts
// in NVML's whole numbers. Rates and shares, which that plugin lacks, keep their fractions.
func form(m metric.Metric) (unit string, factor float64, valueType uint32) {
	switch {
	case m.Unit == "W":
		return "mW", 1000, typeUint64
	case m.Unit == "MiB":
		return "Bytes", 1 << 20, typeUint64
	case m.PerHost, m.PerProcess, m.Source.Rate, m.Source.Call == metric.GPM:
		return m.Unit, 1, typeDouble
	}
	return m.Unit, 1, typeUint64
}

func (c *counter) describe() description {
	unit, _, valueType := form(c.Metric)
	d := description{ID: uint32(c.id), Type: valueType}
	copy(d.Name[:len(d.Name)-1], c.String()+" on "+c.place)
	copy(d.Unit[:len(d.Unit)-1], unit)
	copy(d.Text[:len(d.Text)-1], c.Label+", "+c.hardware)
	return d
}

// appendValue adds a record, unless the value is unknown. A trace refuses times that run backwards.
func (c *counter) appendValue(records []byte, at time.Duration, value float64) []byte {
	if math.IsNaN(value) || at <= c.latest {
		return records
	}
	c.latest = at
	_, factor, valueType := form(c.Metric)
	if valueType == typeDouble {
		return appendRecord(records, c.id, at, math.Float64bits(value))
	}
	return appendRecord(records, c.id, at, uint64(math.Round(value*factor)))
}
