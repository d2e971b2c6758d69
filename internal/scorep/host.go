package scorep

import (
	"math"
	"time"

	"gputrack/internal/host"
	"gputrack/internal/metric"
)

// hostEvery is the least time between looks, which take milliseconds and count CPU time in ticks.
const hostEvery = 990 * time.Millisecond

// hostCall reads the job's part of the node.
type hostCall struct {
	*meter
	counters []*counter
	previous time.Duration // the look before; 0 if there was none
	told     bool

	// Run's while it is out.
	reading host.Reading
	at      time.Duration
}

// Begin leaves the probe out, so that the first look is at the start.
func (c *hostCall) Begin() bool { return c.probed && steadyNow()-c.previous >= hostEvery }

func (c *hostCall) Run() { c.at, c.reading = steadyNow(), c.ReadHost() }

func (c *hostCall) Stalled() {}

func (c *hostCall) Collect(late bool) {
	const mebibyte = 1 << 20
	r, seconds := &c.reading, (c.at - c.previous).Seconds()
	if c.previous == 0 {
		seconds = math.NaN()
	}
	c.previous = c.at
	if r.Unavailable != "" && !c.told {
		c.told = true
		c.warn("unavailable: " + r.Unavailable)
	}
	if late {
		return
	}
	values := metric.Values{
		metric.CPU.Name: r.CPUSeconds / seconds, metric.CPUAllowed.Name: r.CoresAllowed,
		metric.Read.Name: r.ReadBytes / mebibyte / seconds, metric.Write.Name: r.WrittenBytes / mebibyte / seconds,
		metric.HostMemory.Name: r.MemoryBytes / mebibyte, metric.HostMemoryLimit.Name: r.LimitBytes / mebibyte,
	}
	for _, counter := range c.counters {
		if value, known := values[counter.Name]; known {
			c.records = counter.appendValue(c.records, c.at, value)
		}
	}
}
