package stats

import (
	"slices"
	"sort"
	"time"
)

// Lengths of time, in the microseconds that all times here are in.
const (
	Second = int64(time.Second / time.Microsecond)
	Minute = 60 * Second
	Hour   = 60 * Minute
)

// Interval includes both its ends.
type Interval struct{ From, To int64 }

// Length is the time between the ends.
func (i Interval) Length() int64 { return i.To - i.From }

// Hours is the length in hours.
func (i Interval) Hours() float64 { return float64(i.Length()) / float64(Hour) }

// Hull is the least interval that holds both.
func (i Interval) Hull(other Interval) Interval {
	return Interval{min(i.From, other.From), max(i.To, other.To)}
}

// Intervals is a set of times, as disjoint intervals in order.
type Intervals []Interval

// maxIntervals keeps memory constant for a log that is all gaps.
const maxIntervals = 4096

// search returns the index of the first interval that ends at t or later.
func (s Intervals) search(t int64) int {
	if len(s) == 0 || s[len(s)-1].To < t {
		return len(s)
	}
	return sort.Search(len(s), func(i int) bool { return s[i].To >= t })
}

// Add joins an interval to the set. A set with too many closes its shortest holes.
func (s *Intervals) Add(added Interval) {
	if n := len(*s); n > 0 && (*s)[n-1].To == added.From {
		(*s)[n-1].To = added.To
		return
	}
	first := s.search(added.From)
	last := first
	for ; last < len(*s) && (*s)[last].From <= added.To; last++ {
		added = added.Hull((*s)[last])
	}
	if *s = slices.Replace(*s, first, last, added); len(*s) > maxIntervals {
		s.closeShortHoles()
	}
}

func (s *Intervals) closeShortHoles() {
	holes := make([]int64, len(*s)-1)
	for i := range holes {
		holes[i] = (*s)[i+1].From - (*s)[i].To
	}
	slices.Sort(holes)
	kept, toClose := (*s)[:1], len(holes)/2
	for _, next := range (*s)[1:] {
		if last := &kept[len(kept)-1]; toClose > 0 && next.From-last.To <= holes[len(holes)/2] {
			last.To = next.To
			toClose--
		} else {
			kept = append(kept, next)
		}
	}
	*s = kept
}

// Covers reports whether all of an interval is in the set.
func (s Intervals) Covers(i Interval) bool {
	at := s.search(i.To)
	return at < len(s) && s[at].From <= i.From
}

// Overlap is the length of an interval's part that is in the set.
func (s Intervals) Overlap(i Interval) (length int64) {
	for _, own := range s[s.search(i.From):] {
		if own.From >= i.To {
			break
		}
		length += min(own.To, i.To) - max(own.From, i.From)
	}
	return length
}
