package stats

import (
	"math"
	"slices"
)

// Ledger accounts for one GPU's time and energy across logs. Time that an
// earlier log has covered is not counted again, and a gap is not counted at all.
type Ledger struct {
	earlier Intervals // what the logs before the present one covered
	present Intervals
	open    Interval // the stretch that the present log is extending
	isOpen  bool
	joins   bool      // time missing after open is a gap, not a pause between runs
	passed  Intervals // recorded, but not selected
	gaps    Intervals
	seen    seenSpans

	meter    meter
	meterEnd int64
	points   pointSeries
}

// Span is a stretch of time that one row sums up.
type Span struct {
	Interval
	Watts   float64 // the mean
	Counter float64 // in joules, at the end
	InUse   float64 // 1 or 0
}

// BeginLog starts on the next log. If it continues the same run as the last,
// time missing between the two is a gap.
func (l *Ledger) BeginLog(sameRun bool) {
	l.NewInterval()
	l.points.last, l.points.lastLength, l.points.firstOfLog = l.points.latest, 0, true
	if l.isOpen {
		l.present.Add(l.open)
	}
	for _, i := range l.present {
		l.earlier.Add(i)
	}
	l.present, l.joins = l.present[:0], l.joins && sameRun
	if last := len(l.earlier) - 1; last >= 0 {
		l.open = Interval{l.earlier[last].To, l.earlier[last].To}
	}
}

// Close settles all that waits for a later reading.
func (l *Ledger) Close() {
	l.BeginLog(false)
	l.meter.restart(math.NaN())
}

// Fresh is the share of an interval, or of an instant, that no earlier log has covered.
func (l *Ledger) Fresh(i Interval) float64 {
	switch last := len(l.earlier) - 1; {
	case last < 0 || i.From > l.earlier[last].To:
		return 1
	case l.earlier.Covers(i):
		return 0
	case i.From == i.To:
		return 1
	}
	return 1 - float64(l.earlier.Overlap(i))/float64(i.Length())
}

// seenSpans knows exactly which spans were added, so that one whose rows a
// sort or a merge has repeated or torn apart counts once.
type seenSpans struct {
	spans   Intervals
	starts  []int64 // the spans without length, which begin a series
	overrun bool    // by a shuffled log: it no longer knows
}

func (s *seenSpans) add(i Interval) {
	if s.overrun = s.overrun || len(s.spans) == maxIntervals || len(s.starts) == maxIntervals; s.overrun {
		return
	}
	if i.From == i.To {
		s.starts = append(s.starts, i.To)
	} else {
		s.spans.Add(i)
	}
}

// Repeats reports whether this span has been added before.
func (l *Ledger) Repeats(i Interval) bool {
	if i.From == i.To {
		return slices.Contains(l.seen.starts, i.To)
	}
	return l.seen.spans.Covers(i)
}

// StartsLate reports whether t is a series' start whose row comes after the spans that follow it.
func (l *Ledger) StartsLate(t int64) bool {
	at := l.seen.spans.search(t)
	return at < len(l.seen.spans) && l.seen.spans[at].From == t && !slices.Contains(l.seen.starts, t)
}

// slack is how far apart two spans may be and still count as adjoining, since
// a spreadsheet may have rounded their times.
func slack(i Interval) int64 { return max(Second, i.Length()/20) }

// AddSpan adds the fresh part of a span to u.
func (l *Ledger) AddSpan(u *Usage, s Span) {
	length, slack := s.Length(), slack(s.Interval)
	if len(l.earlier) > 0 {
		length -= l.earlier.Overlap(s.Interval)
	}
	if start := s.To - length; max(start-l.meterEnd, l.meterEnd-start) > slack {
		l.meter.restart(math.NaN())
	}
	if l.isOpen && !l.joins && s.From > l.open.To {
		l.passed.Add(Interval{l.open.To, s.From}) // the time between two runs is not missing
	}
	l.meterEnd = s.To
	l.seen.add(s.Interval)
	u.addTime(length, s.InUse)
	l.meter.add(waitingSpan{u, length, s.InUse, s.Watts * float64(length) * (1 / float64(Second))}, s.Counter)
	l.cover(s.Interval, slack)
}

// Pass notes a span that is not selected. The next one's energy counts from its counter.
func (l *Ledger) Pass(s Span) {
	if l.Fresh(s.Interval) == 0 {
		return
	}
	l.meter.restart(s.Counter)
	l.meterEnd, l.joins = s.To, false
	l.passed.Add(s.Interval)
}

// Missed notes that the tracker was there at t but could not read the GPU.
func (l *Ledger) Missed(t int64) {
	if l.isOpen && l.joins && t > l.open.To+Second {
		l.gaps.Add(Interval{l.open.To, t})
	}
}

// cover extends the open stretch by i, or starts another if they are more than slack apart.
func (l *Ledger) cover(i Interval, slack int64) {
	if l.isOpen && i.From <= l.open.To+slack && i.To >= l.open.From {
		l.open, l.joins = l.open.Hull(i), true
		return
	}
	if l.isOpen {
		l.present.Add(l.open)
		if l.joins && i.From > l.open.To {
			l.gaps.Add(Interval{l.open.To, i.From})
		}
	}
	l.open, l.isOpen, l.joins = i, true, true
}

// Covered is all the time accounted for. It is complete after Close.
func (l *Ledger) Covered() Intervals { return l.earlier }

// Gaps are the stretches within a run that no log covers.
func (l *Ledger) Gaps() (gaps Intervals) {
	for _, gap := range l.gaps {
		if l.earlier.Overlap(gap) < gap.Length()/2 {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

// Coverage is the share of the selected time, from the GPU's first row to its last, that u accounts for.
func (l *Ledger) Coverage(u Usage) float64 {
	if len(l.earlier) == 0 || u.recorded == 0 {
		return math.NaN()
	}
	extent := l.earlier[0].Hull(l.earlier[len(l.earlier)-1])
	if len(l.gaps) > 0 {
		extent = extent.Hull(l.gaps[len(l.gaps)-1])
	}
	return float64(u.recorded) / float64(max(u.recorded, extent.Length()-l.passed.Overlap(extent)))
}
