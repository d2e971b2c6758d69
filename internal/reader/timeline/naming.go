package timeline

import (
	"fmt"

	"gputrack/internal/reader/observe"
	"gputrack/internal/stats"
)

// A naming is how a row says which GPU it is about. Nothing links the names of two namings.
type naming int

const (
	byUUID naming = iota
	byIndex
	byOtherID
	unnamed
	namings
)

func namingOf(o *observe.Observation) naming {
	switch {
	case hasUUID(o):
		return byUUID
	case o.Device.ID == "":
		return unnamed
	case o.Device.ID == o.Index:
		return byIndex
	}
	return byOtherID
}

// namingCheck refuses a file in which rows of two namings have the same time, as when one
// logger has the index and another the UUID. One GPU would pass for two, with twice its energy.
type namingCheck struct {
	// times reaches from the first row of each naming to the last. It is zero for a naming without rows.
	times   [namings]stats.Interval
	overlap *observe.Instant // The first row that lies among those of another naming has this time.
}

func (c *namingCheck) add(o *observe.Observation) {
	if !o.HasPower || o.To == observe.NoTime {
		return
	}
	current := namingOf(o)
	for other, rows := range c.times {
		isAmong := naming(other) != current && rows.From < o.To && o.To < rows.To
		if isAmong && c.overlap == nil {
			c.overlap = &observe.Instant{Micros: o.To, Offset: o.Offset}
		}
	}
	rows := stats.Interval{From: o.To, To: o.To}
	if c.times[current] != (stats.Interval{}) {
		rows = rows.Hull(c.times[current])
	}
	c.times[current] = rows
}

// err is asked at the end of the file.
func (c *namingCheck) err(name string) error {
	if c.overlap == nil {
		return nil
	}
	return fmt.Errorf("%s has two tables for %s that name their GPUs in different ways, as when two loggers' "+
		"files are joined; cut the file at the second header, and give each node's file separately, "+
		"and only one logger's", name, c.overlap)
}
