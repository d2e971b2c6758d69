package scorep

import (
	"fmt"
	"math"
	"slices"
	"time"

	"gputrack/internal/gpu"
	"gputrack/internal/metric"
)

// buffered names the driver's own samples of a metric, by the metric's String.
var buffered = map[string]string{
	metric.Power.String():       metric.SamplePower,
	metric.Utilization.String(): gpu.SampleUtil,
	"utilization_mem":           gpu.SampleMemoryUtil,
	"clock_sm":                  gpu.SampleClockSM,
	"clock_mem":                 gpu.SampleClockMemory,
}

// gpuCall reads the counters of one device.
type gpuCall struct {
	*meter
	device   gpu.Device
	counters []*counter

	// Run's while it is out.
	request gpu.Request
	reading gpu.Reading
	at      time.Duration

	silent, overran bool
}

// addGPUs numbers the accessible GPUs from 0, as Score-P's NVML plugin does.
func (m *meter) addGPUs(devices []gpu.Device) {
	var boards []string
	for _, device := range devices {
		info := device.Info()
		boards = slices.Compact(append(boards, info.UUID))
		place := fmt.Sprint("CUDA: ", len(boards)-1)
		if info.MIGUUID != "" {
			place += fmt.Sprintf(" (%.12s)", info.MIGUUID)
		}
		c := &gpuCall{meter: m, device: device, reading: gpu.Reading{Metrics: make([]float64, len(m.sourced))}}
		c.counters = m.addCounters(false, place, info.Name+", "+info.UUID)
		m.poller.Add(c)
	}
}

func (c *gpuCall) Begin() bool {
	c.request = gpu.Request{At: time.Now(), Slow: c.thorough}
	return true
}

func (c *gpuCall) Run() {
	c.reading.Reset()
	c.at = steadyNow()
	c.device.Read(c.request, &c.reading)
}

func (c *gpuCall) Stalled() { c.fallSilent("a call to the driver does not return") }

func (c *gpuCall) fallSilent(why string) {
	if !c.silent {
		c.silent = true
		c.warn(fmt.Sprintf("%v gives no values until it answers again: %s", c.device.Info(), why))
	}
}

func (c *gpuCall) Collect(late bool) {
	r := &c.reading
	if r.Lost != nil {
		c.fallSilent(r.Lost.Error())
		return
	}
	c.silent = c.silent && late
	if r.Overrun && c.underWay && !c.overran {
		c.overran = true
		c.warn(fmt.Sprintf("%v: the driver's sample buffer overran, and samples are missing", c.device.Info()))
	}
	var origin time.Time
	if len(r.Samples) > 0 {
		origin = steadyOrigin()
	}
	for _, counter := range c.counters {
		name, sampled := counter.String(), c.mode == sampling && buffered[counter.String()] != ""
		if sampled {
			name = gpu.BufferPrefix + buffered[name]
		}
		for _, missing := range r.Missing {
			if missing.What == name || counter.Is(metric.Capacity) && missing.What == metric.Memory.String() {
				c.cannotRead(counter, c.device.Info().String(), missing.Why)
			}
		}
		switch {
		case counter.lacking:
		case sampled:
			for _, sample := range r.Samples {
				if sample.Metric == buffered[counter.String()] {
					c.records = counter.appendValue(c.records, sample.At.Sub(origin), sample.Value)
				}
			}
		case !late: // a late answer is of no known moment
			c.records = counter.appendValue(c.records, c.at, c.value(counter.Metric))
		}
	}
}

func (c *gpuCall) value(m metric.Metric) float64 {
	r := &c.reading
	switch slot := slices.IndexFunc(c.sourced, m.Is); {
	case m.PerProcess:
		return c.sumOfTracked(slot)
	case slot >= 0:
		return r.Metrics[slot]
	case m.Is(metric.Memory):
		return r.MemoryMiB
	case m.Is(metric.Capacity):
		return r.CapacityMiB
	case m.Is(metric.Power):
		return r.PowerW
	case m.Is(metric.Utilization):
		return r.UtilPercent
	case m.Is(metric.Throttling) && r.ThrottleKnown:
		if r.Throttle&metric.ThrottleLimits != 0 {
			return 100
		}
		return 0
	}
	return math.NaN()
}

// sumOfTracked is unknown without a tracked process, which may only be hidden.
func (c *gpuCall) sumOfTracked(slot int) float64 {
	sum, found := 0.0, false
	for _, p := range c.reading.Processes {
		if p.Metrics != nil && c.Tracked(p.PID) {
			sum, found = sum+p.Metrics[slot], true
		}
	}
	if !found {
		return math.NaN()
	}
	return sum
}
