package stats

import (
	"cmp"
	"slices"
)

// The trapezoid rule never bridges more than gapSteps usual steps, where the
// usual step is the median of a log's first calibrationSteps.
const (
	gapSteps         = 5
	calibrationSteps = 100

	// So many steps of one length are a rhythm, not chance.
	rhythmSteps = 5
	// A longer step back is the clock's, whatever the usual step.
	longestDisorder = 10 * Minute
)

// Point is one reading of a log without spans.
type Point struct {
	Usage *Usage // gets the time and energy since the point before
	Time  int64
	Watts float64
	InUse float64 // 1, 0 or NaN
}

// instant is the mean of the points with one time, which a spreadsheet may have cut to the minute.
type instant struct {
	Point
	others float64
}

func (i *instant) average(p Point) {
	i.others++
	for _, pair := range [...]struct {
		mean  *float64
		value float64
	}{{&i.Watts, p.Watts}, {&i.InUse, p.InUse}} {
		if pair.value == pair.value {
			*pair.mean += (pair.value - *pair.mean) / (i.others + 1)
		}
	}
}

type pointSeries struct {
	early        []instant // wait until the usual step is known
	calibrated   bool
	step         int64
	last, latest instant // valid once they have a Usage
	lastLength   int64   // the time that was booked up to last
	firstOfLog   bool

	count, stepsBack, gapsOnEnd int
}

// AddPoint accounts for the time since the previous point.
func (l *Ledger) AddPoint(p Point) {
	switch s := &l.points; {
	case s.calibrated:
		s.integrate(l, instant{Point: p})
		s.calibrated = s.gapsOnEnd < 2*rhythmSteps // or else a run with a longer interval has begun
	case len(s.early) > 0 && s.early[len(s.early)-1].Time == p.Time:
		s.early[len(s.early)-1].average(p)
	default:
		if s.early = append(s.early, instant{Point: p}); len(s.early) > calibrationSteps {
			s.calibrate(l)
		}
	}
}

// NewInterval says that the points from here on may come at another interval.
func (l *Ledger) NewInterval() {
	l.points.calibrate(l)
	l.points.calibrated = false
}

// ClockWentBack says that the time after t comes a second time, so that no earlier log covers it.
func (l *Ledger) ClockWentBack(t int64) {
	l.points.calibrate(l)
	l.points.firstOfLog, l.seen = false, seenSpans{}
	if at := l.earlier.search(t); at < len(l.earlier) && l.earlier[at].From < t {
		l.earlier[at].To, l.earlier = t-1, l.earlier[:at+1]
	} else {
		l.earlier = l.earlier[:at]
	}
}

func (s *pointSeries) calibrate(l *Ledger) {
	back := 0
	for i := 1; i < len(s.early); i++ {
		if s.early[i].Time < s.early[i-1].Time {
			back++
		}
	}
	if back > 1 { // one step back is a clock; more are rows out of order
		slices.SortStableFunc(s.early, func(a, b instant) int { return cmp.Compare(a.Time, b.Time) })
	}
	var steps []int64
	for i := 1; i < len(s.early); i++ {
		if step := s.early[i].Time - s.early[i-1].Time; step > 0 {
			steps = append(steps, step)
		}
	}
	if len(steps) >= rhythmSteps || len(steps) > 0 && (s.step == 0 || s.firstOfLog) {
		s.step = usualStep(steps)
	}
	for _, p := range s.early {
		s.integrate(l, p)
	}
	s.early, s.calibrated, s.gapsOnEnd = nil, true, 0
}

// usualStep is the median, unless the points come in bunches at regular times,
// as from two writers: then it is the step between bunches.
func usualStep(steps []int64) int64 {
	slices.Sort(steps)
	median := steps[(len(steps)-1)/2]
	firstGap, _ := slices.BinarySearch(steps, gapSteps*median+1)
	if long := steps[firstGap:]; len(long) >= max(rhythmSteps, len(steps)/10) && long[len(long)*3/4] < 2*long[0] {
		return long[len(long)/2]
	}
	return median
}

func (s *pointSeries) integrate(l *Ledger, p instant) {
	since, longest := Interval{s.last.Time, p.Time}, gapSteps*s.step
	length := since.Length()
	s.count++
	switch {
	case s.last.Usage == nil || length > longest || length < 0 && s.firstOfLog:
		l.cover(Interval{p.Time, p.Time}, 0)
		s.lastLength, s.gapsOnEnd = 0, s.gapsOnEnd+1
	case length < -min(longest, longestDisorder):
		l.cover(Interval{p.Time, p.Time}, 0)
		s.lastLength, s.stepsBack = 0, s.stepsBack+1
	case length < 0:
		return // a row out of order, in time that is already accounted for
	case length == 0:
		before := s.last
		s.last.average(p.Point)
		p = s.last
		p.Usage.reviseEnd(s.lastLength, before.Point, p.Point)
	default:
		s.lastLength, s.gapsOnEnd = length-l.earlier.Overlap(since), 0
		half := float64(s.lastLength) * (0.5 / float64(Second))
		p.Usage.addTime(s.lastLength, (s.last.InUse+p.InUse)/2)
		p.Usage.addEnergy(s.lastLength, (s.last.Watts+p.Watts)*half, (s.last.Watts*s.last.InUse+p.Watts*p.InUse)*half)
		l.cover(since, 0)
	}
	if s.last, s.firstOfLog = p, false; p.Time >= s.latest.Time {
		s.latest = p
	}
}

// reviseEnd corrects a trapezoid of this length whose right side has changed.
func (u *Usage) reviseEnd(length int64, was, is Point) {
	half := float64(length) * (0.5 / float64(Second))
	u.addEnergy(0, (is.Watts-was.Watts)*half, (is.Watts*is.InUse-was.Watts*was.InUse)*half)
	if change := is.InUse - was.InUse; change == change {
		u.inUse += int64(change * float64(length) / 2)
	}
}

// Step is the usual time between points in the latest log, or 0.
func (l *Ledger) Step() int64 { return l.points.step }

// StepsBack is how often a log's clock went back by more than a few steps.
func (l *Ledger) StepsBack() int { return l.points.stepsBack }

// Shuffled reports that time goes back too often for a clock, so that hours and energy mean nothing.
func (l *Ledger) Shuffled() bool { return l.points.stepsBack > 3+l.points.count/1000 }
