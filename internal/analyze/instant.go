package analyze

import (
	"strings"
	"time"

	"gputrack/internal/csvlog"
)

// Instant is a time on a log's own clock.
type Instant struct {
	Micros int64 // csvlog.NoTime if the log has none
	Offset int32 // csvlog.NoZone if the log has none
}

var noInstant = Instant{csvlog.NoTime, csvlog.NoZone}

// Known reports whether the log has times.
func (i Instant) Known() bool { return i.Micros != csvlog.NoTime }

// At is another time on the same clock.
func (i Instant) At(micros int64) Instant { return Instant{micros, i.Offset} }

// Zone is the wall clock's zone. Without one, times are kept as if in UTC.
func (i Instant) Zone() *time.Location {
	if i.Offset == csvlog.NoZone {
		return time.UTC
	}
	return time.FixedZone(i.ZoneName(), int(i.Offset))
}

// ZoneName is empty if the log has no zone.
func (i Instant) ZoneName() string {
	switch i.Offset {
	case csvlog.NoZone:
		return ""
	case 0:
		return "UTC"
	}
	return time.Unix(0, 0).In(time.FixedZone("", int(i.Offset))).Format("UTC-07:00")
}

// Format spells the wall clock with a layout of package time.
func (i Instant) Format(layout string) string {
	return time.UnixMicro(i.Micros).In(i.Zone()).Format(layout)
}

func (i Instant) String() string {
	return strings.TrimSuffix(i.Format(csvlog.TimeLayout), ".000000")
}

// RFC3339 has no offset where the log has none.
func (i Instant) RFC3339() string {
	const layout = "2006-01-02T15:04:05.999999"
	if i.Offset == csvlog.NoZone {
		return i.Format(layout)
	}
	return i.Format(layout + "Z07:00")
}

// extent is the first and last of some instants.
type extent struct{ first, last Instant }

var noExtent = extent{noInstant, noInstant}

func (e *extent) include(from, to int64, offset int32) {
	if from < e.first.Micros || !e.first.Known() {
		e.first = Instant{from, offset}
	}
	if to > e.last.Micros {
		e.last = Instant{to, offset}
	}
}
