package analyze

import (
	"math"

	"gputrack/internal/csvlog"
	"gputrack/internal/stats"
)

// decide works out what an observation counts for, if anything.
func (c *collector) decide(rows []csvlog.Record) error {
	first := &rows[0]
	at, end := c.place(rows)
	to := &c.targets[first.Labels.Slot]
	t, r := to.track, &c.reading
	if t == nil {
		return nil
	}
	t.endStreak(c)
	if t.header != c.headers || first.Labels.Events != nil {
		t.noteBoundary(c, first.Labels, at.Micros)
	}
	t.observations++

	r.Interval = stats.Interval{From: at.Micros, To: at.Micros}
	if to.spans {
		r.readSpan(rows, to.scope)
	} else {
		r.readPoint(rows, to.scope)
	}
	if to.share == nil || !c.inWindow(r.Interval, at.Offset) {
		c.passOver(t, first, at)
		return nil
	}
	counts := 1.0
	if at.Known() {
		if counts = t.freshShare(first, r); counts < 1 && to.spans {
			takenOver := t.takeOverIdleTime(to, r)
			if counts += takenOver; counts > 0 && counts < stats.Complete && takenOver == 0 {
				t.warnOfOtherProcess(c, rows)
			}
		}
		if counts == 0 {
			return t.takeFromDuplicate(c, to, rows, r)
		}
		c.covered.include(r.From, end, at.Offset)
	}
	if err := c.accept(to, rows, at); err != nil {
		return &csvlog.Problem{Line: first.Line, Cause: err}
	}
	c.book(to, at)
	if r.polls = math.Round(r.polls * counts); r.polls > 0 {
		t.add(c, to, rows, r)
	} else if counts < 1 {
		t.unseenPeak.include(r, c.logName)
	}
	if len(rows) == 1 && at.Known() {
		t.startStreak(c, to, first, r)
	}
	return nil
}

// place returns the times of an observation's first and last row, and notes them for its log.
func (c *collector) place(rows []csvlog.Record) (at Instant, end int64) {
	first := &rows[0]
	if c.assumedZone == csvlog.NoZone && first.Offset != csvlog.NoZone {
		// The survey of first rows found no zone, so this one is in mid-file.
		c.assumedZone = first.Offset
		c.warnings.once("%s has times without a zone before times with one; the former are taken as UTC", c.logName)
	}
	at = c.instantOf(first.Time, first.Offset)
	if end = at.Micros + rows[len(rows)-1].Time - first.Time; at.Known() {
		c.logExtent.include(at.Micros, end, at.Offset)
	} else if len(rows) > 1 {
		c.warnings.once("%s has no times, so a round of processes is taken to end when a PID comes again; processes that ran one after another may be summed", c.logName)
	}
	if first.AfterHeader {
		c.headers++
	}
	return at, end
}

// accept notes all but the figures of an observation that counts.
func (c *collector) accept(to *target, rows []csvlog.Record, at Instant) error {
	t := to.track
	if t.leftWindow && t.offset != at.Offset {
		c.warnings.once("the window begins or ends in an hour that daylight saving repeats, so it has a hole; add an offset such as +01:00 to mean one instant")
	}
	if rows[0].Lost && !t.lost {
		t.noteFault(csvlog.EventGPULost, at.Micros)
	}
	c.accepted, t.leftWindow, t.offset, t.lost = true, false, at.Offset, rows[0].Lost
	return c.noteLabels(t, to.share, rows, c.reading.Interval)
}

// book enters the reading's time and energy.
func (c *collector) book(to *target, at Instant) {
	switch t, r := to.track, &c.reading; {
	case r.polls == 0:
		t.ledger.Missed(at.Micros)
	case to.spans:
		fresh := t.ledger.Fresh(r.Interval)
		if r.inUse == 0 && fresh == 1 {
			t.idle.Add(r.Interval)
		}
		if fresh > 0 {
			t.ledger.AddSpan(&to.share.Usage, r.span())
		}
		if t.Board != "" {
			c.addToBoard(t, to.share, r.span())
		}
	case at.Known():
		t.ledger.AddPoint(stats.Point{Usage: &to.share.Usage, Time: at.Micros, Watts: r.power.mean, InUse: r.inUse})
	}
}

// passOver takes what a span outside the selection still tells: where the
// energy counter stood, and any fault that falls inside the window.
func (c *collector) passOver(t *track, first *csvlog.Record, at Instant) {
	t.leftWindow = t.listed && len(c.request.Phases) == 0
	if !first.Labels.Layout.Spans {
		return
	}
	t.ledger.Pass(c.reading.span())
	if t.Board != "" {
		c.passOverBoard(t, c.reading.span())
	}
	if c.inWindow(stats.Interval{From: at.Micros, To: at.Micros}, at.Offset) && len(c.request.Phases) == 0 {
		c.seen.spanCutByWindow = true
		t.noteFaults(first.Labels, at.Micros)
	}
}
