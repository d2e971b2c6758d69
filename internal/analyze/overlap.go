package analyze

import (
	"slices"
	"time"

	"gputrack/internal/csvlog"
	"gputrack/internal/stats"
)

// overlap is what a GPU must remember to tell where one log of it ends, and
// whether a row repeats time that has been counted.
type overlap struct {
	log, header  int // where its latest row stood
	observations int // since that header
	job          string
	stopped      bool

	latest          int64           // the time of the latest row that counted
	latestInLog     bool            // and it is this log's
	lacksMemory     bool            // the logs before this one had none in scope
	earlierMetrics  []*stats.Bins   // and these metrics
	idle, takenOver stats.Intervals // in which they tracked nothing; and a later one did
	unseenPeak      unseenPeak
	warnedInLog     int
	repeatedRows    bool
}

// noteBoundary tells the ledger when another log begins: with a new file or,
// in concatenated logs, at a start event or a header. Shell loops repeat the
// header before every round, and that begins nothing.
func (t *track) noteBoundary(c *collector, l *csvlog.Labels, at int64) {
	newHeader := t.header != c.headers && t.observations > 1
	switch {
	case t.log != len(c.logs), newHeader && t.hasUUID, l.HasEvent(csvlog.EventStart) && !t.ledger.StartsLate(at):
		t.ledger.BeginLog(l.Layout.Spans && !t.stopped && l.Job == t.job)
		t.latestInLog, t.earlierMetrics = false, slices.Clone(t.MetricBins)
		t.lacksMemory = !slices.ContainsFunc(t.ordered, func(s *share) bool { return s.Memory.Count() > 0 })
	case newHeader:
		t.ledger.NewInterval()
	}
	if t.header != c.headers {
		t.observations = 0
	}
	t.log, t.header, t.job, t.stopped = len(c.logs), c.headers, l.Job, l.HasEvent(csvlog.EventStop)
}

// freshShare is how much of a reading's time has not been counted yet.
func (t *track) freshShare(row *csvlog.Record, r *reading) float64 {
	back, zoned := t.latest-r.To, row.Offset != csvlog.NoZone
	if back > 0 && (t.latestInLog && row.Labels.HasEvent(csvlog.EventClockStep) || !zoned && t.isDaylightSaving(back, r.To)) {
		t.ledger.ClockWentBack(r.From)
	}
	fresh := t.ledger.Fresh(r.Interval)
	if fresh > 0 && zoned && row.Labels.Layout.Spans && r.polls > 0 && t.ledger.Repeats(r.Interval) {
		fresh, t.repeatedRows = 0, true
	}
	if fresh > 0 {
		t.latest, t.latestInLog = r.To, true
	}
	return fresh
}

// isDaylightSaving tells an hour that comes twice from a second log of the same
// time. Between two logs only the calendar can: clocks go back early on a
// Sunday in autumn, north or south.
func (t *track) isDaylightSaving(back, at int64) bool {
	wall := time.UnixMicro(at).UTC()
	autumnSunday := wall.Weekday() == time.Sunday && wall.Hour() < 4 &&
		slices.Contains([]time.Month{time.March, time.April, time.October, time.November}, wall.Month())
	return back > stats.Hour/2 && back <= stats.Hour && (t.latestInLog || autumnSunday)
}
