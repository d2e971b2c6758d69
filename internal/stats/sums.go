package stats

import "math"

// Sums is a quicker way than Summary.Add to take in a short run of known
// values, which the caller counts. It sums their distances from a value like
// them, which keeps the variance accurate.
type Sums struct{ around, sum, squares, min, max float64 }

// SumsAround starts sums of values that will be near x.
func SumsAround(x float64) Sums { return Sums{around: x, min: math.Inf(1), max: math.Inf(-1)} }

// Add takes in a value.
func (s *Sums) Add(x float64) {
	d := x - s.around
	s.sum += d
	s.squares += d * d
	if x < s.min {
		s.min = x
	}
	if x > s.max {
		s.max = x
	}
}

// AddSpan takes in a summary of some polls.
func (s *Sums) AddSpan(polls, low, mean, std, high float64) {
	d := mean - s.around
	s.sum += polls * d
	s.squares += polls*d*d + (polls-1)*std*std
	if low < s.min {
		s.min = low
	}
	if high > s.max {
		s.max = high
	}
}

// Summary is that of the n values that were added.
func (s *Sums) Summary(n float64) Summary {
	return Summary{n: n, mean: s.around + s.sum/n, min: s.min, max: s.max, squares: max(0, s.squares-s.sum*s.sum/n)}
}

// AddTo puts the n values that were added into a bin's cell.
func (s *Sums) AddTo(c *Cell, n float64) { c.Add(s.min, s.around+s.sum/n, s.max, n) }
