package scorep

import (
	"encoding/binary"
	"slices"
	"time"

	"gputrack/internal/gpu/driver"
	"gputrack/internal/metric"
	"gputrack/internal/record"
)

const (
	// pollPatience is how long a GPU that hangs holds up the others and an event, once.
	pollPatience  = time.Second
	probePatience = 3 * time.Second
)

// meter is all the counters of a plugin.
type meter struct {
	Config
	settings
	warn     func(string)
	sourced  []metric.Metric // those that the driver is given
	counters []*counter      // by id
	poller   *record.Poller
	probed   bool
	underWay bool // the first poll is over, which may be long after the probe

	thorough bool   // this poll includes the slow calls
	records  []byte // of this poll
}

// open finds the GPUs, and which counters they lack.
func (m *meter) open(progress func()) error {
	m.poller = record.NewPoller(m.warn)
	m.sourced = slices.DeleteFunc(slices.Clone(m.metrics), func(m metric.Metric) bool { return m.Source.Call == "" })
	if slices.ContainsFunc(m.metrics, func(m metric.Metric) bool { return !m.PerHost }) {
		node, err := driver.Open(driver.Config{
			Library: driver.DefaultLibrary, Metrics: m.sourced, Buffers: m.mode == sampling,
			NoProcesses: !slices.ContainsFunc(m.metrics, func(m metric.Metric) bool { return m.PerProcess }),
			Lock:        m.DriverLock, Patience: pollPatience / 2, AwaitSlow: true, Progress: progress,
		})
		if err != nil {
			return err
		}
		for _, why := range node.Skipped {
			m.warn(why)
		}
		m.addGPUs(node.Devices)
	}
	if counters := m.addCounters(true, "host", "the job's part of the node"); len(counters) > 0 {
		m.poller.Add(&hostCall{meter: m, counters: counters})
	}
	progress()
	m.thorough = true
	m.poller.Poll(probePatience)
	m.probed = true
	return nil
}

func (m *meter) addCounters(perHost bool, place, hardware string) []*counter {
	first := len(m.counters)
	for _, asked := range m.metrics {
		if asked.PerHost == perHost {
			m.counters = append(m.counters, &counter{Metric: asked, id: len(m.counters), place: place, hardware: hardware})
		}
	}
	return slices.Clone(m.counters[first:])
}

// cannotRead costs the counter if it is found out before Score-P is told of it, and else a value.
func (m *meter) cannotRead(c *counter, where, why string) {
	if !c.lacking {
		m.poller.CannotRead(where, c.String(), why)
		c.lacking = !m.probed
	}
}

func (m *meter) hasCounters() bool {
	return slices.ContainsFunc(m.counters, func(c *counter) bool { return !c.lacking })
}

func (m *meter) describe(token string) (descriptions []byte) {
	metrics, _ := resolve(token) // the settings have the fault
	for _, c := range m.counters {
		if !c.lacking && slices.ContainsFunc(metrics, c.Is) {
			descriptions, _ = binary.Append(descriptions, binary.NativeEndian, c.describe())
		}
	}
	return descriptions
}

// poll returns the new values, which last until the next poll.
func (m *meter) poll(thorough bool) []byte {
	m.thorough, m.records = thorough, m.records[:0]
	m.poller.Poll(pollPatience)
	m.underWay = true
	return m.records
}
