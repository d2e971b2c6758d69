package analyze

import (
	"gputrack/internal/reader/observe"
	"gputrack/internal/reader/timeline"
	"gputrack/internal/stats"
)

// presence is when one process or several were on a GPU, as far as the polls of their first and last row tell.
//
// For example, a process is in 10 of the 60 polls of the row that ends at 10:01, and in 20 of the
// next row's. It was there from 10:00:50 to 10:01:20.
type presence struct {
	observe.Period
	begun       bool
	firstRowEnd int64
}

// add takes in the next segment, and the part of it in which they were polled.
func (p *presence) add(seg *timeline.Segment, polled stats.Interval) {
	if !p.begun {
		p.begun = true
		p.firstRowEnd = seg.To
		p.First = observe.Instant{Micros: polled.From, Offset: seg.Offset}
	} else if seg.From == p.firstRowEnd {
		// They are in the next row too, so the polls that they missed in the first came before them.
		p.First.Micros = seg.From - p.Interval().Length()
	}
	p.Last = observe.Instant{Micros: polled.To, Offset: seg.Offset}
}

// timeOfPolls is how long so many of a segment's polls take.
func timeOfPolls(seg *timeline.Segment, polls float64) int64 {
	return int64(float64(seg.Length()) * min(1, polls/seg.Polls))
}
