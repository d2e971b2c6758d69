// Package stats holds the arithmetic: summaries that merge exactly, time
// windows, time bins, and the accounting of hours and energy. Times are Unix
// microseconds, and NaN is unknown.
package stats

import "math"

// Summary is the count, mean, spread and peak of some polls. Its zero value has none.
type Summary struct {
	n, mean, max float64
	squares      float64 // of the distances from the mean, which stays accurate where Σx² does not
}

// Summarized rebuilds a summary from a log's cells. It is empty if the mean is unknown.
func Summarized(n, mean, std, peak float64) Summary {
	if !(n > 0) || math.IsNaN(mean) {
		return Summary{}
	}
	s := Summary{n: n, mean: mean, max: peak}
	if n > 1 {
		s.squares = std * std * (n - 1)
	} else if math.IsNaN(peak) {
		s.max = mean
	}
	return s
}

// Add takes in one poll, unless it is unknown.
func (s *Summary) Add(x float64) {
	if x != x {
		return
	}
	if x > s.max || s.n == 0 {
		s.max = x
	}
	s.n++
	delta := x - s.mean
	s.mean += delta / s.n
	s.squares += delta * (x - s.mean)
}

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
		if other.max > s.max || other.max != other.max {
			s.max = other.max
		}
	}
}

// Count is the number of polls.
func (s Summary) Count() float64 { return s.n }

// Max is the highest poll.
func (s Summary) Max() float64 { return knownIf(s.n > 0, s.max) }

// Mean weighs each poll the same.
func (s Summary) Mean() float64 { return knownIf(s.n > 0, s.mean) }

// Std is the sample standard deviation, which one poll does not have.
func (s Summary) Std() float64 { return knownIf(s.n > 1, math.Sqrt(s.squares/(s.n-1))) }

// Mean is a weighted mean of what is known. Its zero value has no weight.
type Mean struct{ sum, weight float64 }

// Add takes in a value, unless it is unknown.
func (m *Mean) Add(x, weight float64) {
	if x == x {
		m.sum += x * weight
		m.weight += weight
	}
}

// Merge takes in the values of another mean.
func (m *Mean) Merge(other Mean) {
	m.sum += other.sum
	m.weight += other.weight
}

// Value is the mean.
func (m Mean) Value() float64 { return knownIf(m.weight > 0, m.sum/m.weight) }

// Weight is the sum of the weights.
func (m Mean) Weight() float64 { return m.weight }

func knownIf(known bool, x float64) float64 {
	if !known {
		return math.NaN()
	}
	return x
}
