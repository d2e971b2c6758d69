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
)

// Point is one reading of a log without spans.
type Point struct {
	Usage *Usage // gets the time and energy since the point before
	Time  int64
	Watts float64
	InUse float64 // 1, 0 or NaN
}

type pointSeries struct {
	early        []Point // wait until the usual step is known
	calibrated   bool
	step         int64
	last, latest Point // valid once they have a Usage
	firstOfLog   bool

	count, stepsBack int
}

// AddPoint accounts for the time since the previous point.
func (l *Ledger) AddPoint(p Point) {
	s := &l.points
	if s.calibrated {
		s.integrate(l, p)
	} else if s.early = append(s.early, p); len(s.early) > calibrationSteps {
		s.calibrate(l)
	}
}

func (s *pointSeries) beginLog(l *Ledger) {
	s.calibrate(l)
	s.calibrated, s.last, s.firstOfLog = false, s.latest, true
}

func (s *pointSeries) calibrate(l *Ledger) {
	back := 0
	for i := 1; i < len(s.early); i++ {
		if s.early[i].Time < s.early[i-1].Time {
			back++
		}
	}
	if back > 1 { // one step back is a clock; more are rows out of order
		slices.SortStableFunc(s.early, func(a, b Point) int { return cmp.Compare(a.Time, b.Time) })
	}
	var steps []int64
	for i := 1; i < len(s.early); i++ {
		if step := s.early[i].Time - s.early[i-1].Time; step > 0 {
			steps = append(steps, step)
		}
	}
	if slices.Sort(steps); len(steps) > 0 {
		s.step = steps[(len(steps)-1)/2]
	}
	for _, p := range s.early {
		s.integrate(l, p)
	}
	s.early, s.calibrated = nil, true
}

func (s *pointSeries) integrate(l *Ledger, p Point) {
	since, longest := Interval{s.last.Time, p.Time}, gapSteps*s.step
	length := since.Length()
	s.count++
	switch {
	case s.last.Usage == nil || length > longest || length < 0 && s.firstOfLog:
		l.cover(Interval{p.Time, p.Time}, 0)
	case length < -longest:
		s.stepsBack++
		l.cover(Interval{p.Time, p.Time}, 0)
	case length < 0:
		return // a row out of order, in time that is already accounted for
	default:
		length -= l.earlier.Overlap(since)
		half := float64(length) * (0.5 / float64(Second))
		p.Usage.addTime(length, (s.last.InUse+p.InUse)/2)
		p.Usage.addEnergy(length, (s.last.Watts+p.Watts)*half, (s.last.Watts*s.last.InUse+p.Watts*p.InUse)*half)
		l.cover(since, 0)
	}
	if s.last, s.firstOfLog = p, false; p.Time >= s.latest.Time {
		s.latest = p
	}
}

// Step is the usual time between points in the latest log, or 0.
func (l *Ledger) Step() int64 { return l.points.step }

// StepsBack is how often a log's clock went back by more than a few steps.
func (l *Ledger) StepsBack() int { return l.points.stepsBack }

// Shuffled reports that time goes back too often for a clock, so that hours and energy mean nothing.
func (l *Ledger) Shuffled() bool { return l.points.stepsBack > 3+l.points.count/1000 }
