package stats

// Stretch is points or spans in use that follow a ledger's latest without a
// gap. Adding them together gives what adding each would.
type Stretch struct {
	usage    *Usage
	from, to int64
	area     float64 // under the power, in watt-microseconds

	spans   bool
	counter float64 // at the end of spans

	points      int
	lastStep    int64
	longestStep int64   // between points
	watts       float64 // at the last point
}

// StartStretch begins after the point or span that was just added for u and
// ends at t. It fails where the next would need more than adding up.
func (l *Ledger) StartStretch(u *Usage, t int64, spans bool) (Stretch, bool) {
	p, m := &l.points, &l.meter
	ok := p.calibrated && p.last == p.latest && p.last.Time == t && p.last.InUse == 1
	if spans {
		ok = m.hasCounter && len(m.waiting) == 0
	}
	return Stretch{usage: u, from: t, to: t, spans: spans, counter: m.counter, longestStep: gapSteps * p.step, watts: p.last.Watts},
		ok && l.earlier.search(t) == len(l.earlier) && l.seen.spans.search(t+1) == len(l.seen.spans)
}

// AddPoint fails for a point that is not later, or comes after a gap.
func (s *Stretch) AddPoint(t int64, watts float64) bool {
	step := t - s.to
	if step <= 0 || step > s.longestStep {
		return false
	}
	s.area += (s.watts + watts) * 0.5 * float64(step)
	s.to, s.watts, s.points, s.lastStep = t, watts, s.points+1, step
	return true
}

// AddSpan fails for a span that does not adjoin the last, or in which the counter did not rise.
func (s *Stretch) AddSpan(i Interval, watts, counter float64) bool {
	if i.From != s.to || i.To <= i.From || !(counter >= s.counter && watts > 0) {
		return false
	}
	s.area += watts * float64(i.Length())
	s.to, s.counter = i.To, counter
	return true
}

// End is the time of the stretch's last row.
func (s *Stretch) End() int64 { return s.to }

// AddStretch accounts for a stretch that is not empty.
func (l *Ledger) AddStretch(s Stretch) {
	since := Interval{s.from, s.to}
	if s.spans {
		l.AddSpan(s.usage, Span{since, s.area / float64(since.Length()), s.counter, 1})
		return
	}
	joules := s.area / float64(Second)
	s.usage.addTime(since.Length(), 1)
	s.usage.addEnergy(since.Length(), joules, joules)
	l.cover(since, 0)
	l.points.last, l.points.lastLength, l.points.gapsOnEnd = instant{Point: Point{s.usage, s.to, s.watts, 1}}, s.lastStep, 0
	l.points.latest = l.points.last
	l.points.count += s.points
}
