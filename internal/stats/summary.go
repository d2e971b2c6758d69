// Package stats holds the arithmetic: summaries that merge exactly, time
// windows and time bins. Times are Unix microseconds, and NaN is unknown.
package stats

import "math"

// Summary is the count, mean, spread and range of some polls. Its zero value has none.
type Summary struct {
	n, mean, min, max float64
	squares           float64 // of the distances from the mean, which stays accurate where Σx² does not
}

// Of rebuilds a summary from a log's cells. It is empty if the mean is unknown.
// An unknown deviation or peak stays unknown; the mean stands in for an unknown low.
func Of(n, low, mean, std, peak float64) Summary {
	if !(n > 0) || mean != mean {
		return Summary{}
	}
	s := Summary{n: n, mean: mean, min: mean, max: peak}
	if low < mean {
		s.min = low
	}
	if n > 1 {
		s.squares = std * std * (n - 1)
	} else if peak != peak {
		s.max = mean
	}
	return s
}

// Constant is n polls of one value, or none if that is unknown. A weight serves for n as well.
func Constant(n, x float64) Summary {
	if x != x {
		return Summary{}
	}
	return Summary{n: n, mean: x, min: x, max: x}
}

// Add takes in one poll, unless it is unknown.
func (s *Summary) Add(x float64) { s.Merge(Constant(1, x)) }

// Merge takes in the polls of another summary.
func (s *Summary) Merge(other Summary) {
	switch {
	case other.n == 0:
	case s.n == 0:
		*s = other
	default:
		delta, share := other.mean-s.mean, other.n/(s.n+other.n)
		s.squares += other.squares + delta*delta*s.n*share
		s.mean += delta * share
		s.n += other.n
		if other.min < s.min {
			s.min = other.min
		}
		if other.max > s.max || other.max != other.max {
			s.max = other.max
		}
	}
}

// Part stands for a share of the polls, of which nothing is known but that they were like the rest.
func (s Summary) Part(share float64) Summary {
	s.n, s.squares = s.n*share, s.squares*share
	return s
}

// Known reports whether there is any poll.
func (s Summary) Known() bool { return s.n > 0 }

// Min is the lowest poll.
func (s Summary) Min() float64 { return knownIf(s.n > 0, s.min) }

// Count is the number of polls.
func (s Summary) Count() float64 { return s.n }

// Max is the highest poll.
func (s Summary) Max() float64 { return knownIf(s.n > 0, s.max) }

// Mean weighs each poll the same.
func (s Summary) Mean() float64 { return knownIf(s.n > 0, s.mean) }

// Std is the sample standard deviation, which one poll does not have.
func (s Summary) Std() float64 { return knownIf(s.n > 1, math.Sqrt(s.squares/(s.n-1))) }

func knownIf(known bool, x float64) float64 {
	if !known {
		return math.NaN()
	}
	return x
}
