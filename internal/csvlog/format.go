package csvlog

import (
	"strings"
	"sync"
	"unicode"
)

// Kind says what a log's rows describe.
type Kind int

// The kinds of log.
const (
	GPULog     Kind = iota // GPUs, or the processes on them
	SamplesLog             // the driver's buffered samples
	NetLog                 // network ports
)

// format maps one tool's column names onto records. To read another tool's
// logs, describe its columns in a file of their own and list them in formats.
type format struct {
	kind     Kind
	source   string // where its readings come from, in words
	requires string // a column without which a header is not of this format
	round    int64  // how far apart it stamps one GPU's processes at most, in microseconds
	names    map[string]column
}

// Of two formats that know equally many of a header's names, the first wins.
var formats = sync.OnceValue(func() []format {
	all := []format{smiFormat(), trackerFormat(), samplesFormat(), netFormat(), pmonFormat(), dmonFormat()}
	for i, f := range all {
		all[i].requires = foldName(f.requires)
		all[i].names = make(map[string]column, len(f.names))
		for name, c := range f.names {
			all[i].names[foldName(name)] = c
		}
	}
	return all
})

// foldName drops what people change when they retype a column's name: letter
// case, spaces and punctuation.
func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// role says how a column's cells are read.
type role uint8

const (
	ignored role = iota
	roleNumber
	roleStamp        // date and time, or Unix time
	roleUnixTime     // beside a roleStamp, which then only gives the zone
	roleDate         // beside a roleClock
	roleClock        // beside a roleDate
	roleThrottleFlag // one reason, on or off
	roleThrottleSet  // names, or a mask in hex
	roleLabel
)

type label uint8

const (
	labelUUID label = iota
	labelIndex
	labelBusID
	labelMIG
	labelModel
	labelHost
	labelJob
	labelRank
	labelPID
	labelUser
	labelProcess
	labelRunName
	labelPhase
	labelEvent
	labelNote
	labelMetric
	labelPort
	labelFabric
	labelCount
)

// column says what to make of one column's cells.
type column struct {
	role     role
	field    Field    // of a roleNumber; with a metric, where it goes if that is not wanted
	metric   string   // of a roleNumber: its name in package metric
	unit     string   // of a roleNumber: what may follow the number
	fallback int      // of columns for one field, the lowest with a value counts
	summedIn Field    // a span's summary of this last poll, which makes the column unneeded
	reason   Throttle // of a roleThrottleFlag
	label    label    // of a roleLabel
	name     string   // as the header spells it
}

func numberColumn(f Field, unit string) column {
	return column{role: roleNumber, field: f, unit: unit}
}

func fallbackColumn(f Field, unit string, rank int) column {
	return column{role: roleNumber, field: f, unit: unit, fallback: rank}
}

func metricColumn(name, unit string) column {
	return column{role: roleNumber, metric: name, unit: unit}
}

// lastPollOf marks a column as needed only where the log has no such summary.
func (c column) lastPollOf(summary Field) column {
	c.summedIn = summary
	return c
}

func labelColumn(l label) column { return column{role: roleLabel, label: l} }

func flagColumn(reason Throttle) column { return column{role: roleThrottleFlag, reason: reason} }

// takesUnit reports whether a header or a cell may name this unit. NVIDIA's
// tools write MB for MiB.
func (c *column) takesUnit(unit string) bool {
	unit = strings.TrimPrefix(strings.ReplaceAll(unit, " ", ""), "°")
	if c.unit == "W" && unit == "w" {
		return true
	}
	return unit == strings.TrimPrefix(c.unit, "°") || c.unit == "MiB" && (strings.EqualFold(unit, "MiB") || unit == "MB")
}
