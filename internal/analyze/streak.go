package analyze

import (
	"gputrack/internal/csvlog"
	"gputrack/internal/stats"
)

// streak is a shortcut for long logs. While one process stays alone on a GPU
// and its rows follow each other within one bin, nothing needs deciding, so
// they are only summed up and enter the books together. A test holds the
// results equal to those without streaks.
type streak struct {
	labels      *csvlog.Labels // nil while there is no streak
	offset      int32
	spans       bool
	from, until int64 // the time of the row before it, and the latest that can join
	stats.Stretch
	polls               float64
	memory, power, util stats.Sums
	tally               *Tally
}

// startStreak follows a row that was accepted in the usual way, if rows like it
// hold nothing but what a streak sums up.
func (t *track) startStreak(c *collector, to *target, row *csvlog.Record, r *reading) {
	l, fields := row.Labels, csvlog.Field(len(row.Values))
	plain := fields == csvlog.Util+1
	if to.spans {
		plain = fields > csvlog.ThrottledPercent && fields <= csvlog.MetricField(0) && t.Board == ""
	}
	until := t.Bins.EndOf(row.Time)
	if !plain || r.polls == 0 || len(t.takenOver) > 0 || until-row.Time <= r.Length() || to.scope != Tracked || l.PID == csvlog.NoPID || l.Events != nil || r.To != row.Time ||
		c.request.By == ByProcess || c.withoutStreaks || !(r.memory.mean+r.power.mean+r.util >= 0) ||
		!c.inWindow(stats.Interval{From: row.Time, To: until}, row.Offset) {
		return
	}
	if stretch, steady := t.ledger.StartStretch(&to.share.Usage, row.Time, to.spans); steady {
		t.streak = streak{
			labels: l, offset: row.Offset, spans: to.spans, from: row.Time, until: until, Stretch: stretch, tally: &to.share.Tally,
			memory: stats.SumsAround(r.memory.mean), power: stats.SumsAround(r.power.mean), util: stats.SumsAround(r.util),
		}
	}
}

// extendStreak takes the row if it belongs to the streak.
func (t *track) extendStreak(row *csvlog.Record) bool {
	s := &t.streak
	if row.Labels != s.labels {
		// Each core has its own copy of the labels.
		if s.labels == nil || !s.labels.Equal(row.Labels) {
			return false
		}
		s.labels = row.Labels
	}
	if row.Time > s.until || row.Offset != s.offset {
		return false
	}
	if s.spans {
		return t.extendBySpan(row)
	}
	v := (*[csvlog.Util + 1]float64)(row.Values)
	if !(v[csvlog.ProcessMemory]+v[csvlog.Power]+v[csvlog.Util] >= 0) || !s.AddPoint(row.Time, v[csvlog.Power]) {
		return false
	}
	s.polls++
	s.memory.Add(v[csvlog.ProcessMemory])
	s.power.Add(v[csvlog.Power])
	s.util.Add(v[csvlog.Util])
	if reasons, known := row.Throttle(); reasons != 0 {
		t.addThrottling(row, stats.Interval{From: row.Time, To: row.Time}, 1)
	} else if known {
		t.Throttling.Polls++
	}
	return true
}

func (t *track) extendBySpan(row *csvlog.Record) bool {
	s, v := &t.streak, (*[csvlog.ThrottledPercent + 1]float64)(row.Values)
	polls, span := v[csvlog.Polls], stats.Interval{From: row.Time - microsOf(v[csvlog.Span]), To: row.Time}
	memoryStd, powerStd := v[csvlog.TrackedStd], v[csvlog.PowerStd]
	if polls == 1 {
		memoryStd, powerStd = 0, 0
	}
	known := memoryStd+powerStd+v[csvlog.TrackedMean]+v[csvlog.TrackedPeak]+v[csvlog.PowerMax]+v[csvlog.UtilMean] >= 0
	if !known || !(polls >= 1 && v[csvlog.PowerMin] <= v[csvlog.PowerMean]) || !s.AddSpan(span, v[csvlog.PowerMean], v[csvlog.EnergyCounter]) {
		return false
	}
	s.polls += polls
	s.memory.AddSpan(polls, v[csvlog.TrackedMean], v[csvlog.TrackedMean], memoryStd, v[csvlog.TrackedPeak])
	s.power.AddSpan(polls, v[csvlog.PowerMin], v[csvlog.PowerMean], powerStd, v[csvlog.PowerMax])
	s.util.AddSpan(polls, v[csvlog.UtilMean], v[csvlog.UtilMean], 0, v[csvlog.UtilMean])
	t.addFacts(row, span, polls)
	return true
}

func (t *track) endStreak(c *collector) {
	s := &t.streak
	open := s.labels != nil && s.polls > 0
	if s.labels = nil; !open {
		return
	}
	t.observations, t.latest = t.observations+int(s.polls), s.End()
	t.ledger.AddStretch(s.Stretch)
	c.logExtent.include(s.from, s.End(), s.offset)
	c.covered.include(s.from, s.End(), s.offset)

	s.tally.Polls += s.polls
	s.tally.Memory.Merge(s.memory.Summary(s.polls))
	s.tally.Power.Merge(s.power.Summary(s.polls))
	s.tally.Util.Add(s.util.Summary(s.polls).Mean(), s.polls)
	cells := t.Bins.Cells(stats.Interval{From: s.from, To: s.End()})
	s.memory.AddTo(&cells[MemoryBins], s.polls)
	s.power.AddTo(&cells[PowerBins], s.polls)
	s.util.AddTo(&cells[UtilBins], s.polls)
}
