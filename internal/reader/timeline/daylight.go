package timeline

import (
	"fmt"
	"math"
	"time"

	"gputrack/internal/reader/observe"
	"gputrack/internal/stats"
)

// This file tells the hour that comes twice at the end of daylight saving from two logs of the same time.
//
// Where times have no zone, the rows must show the change. Take a poll a minute. If one file ends at 02:59
// and another begins at 02:00, the second may go on from the first, one step later on a clock that went back.
// If it begins at 02:15, or has the same rows as the first, it does not, and the time that both have counts once.
//
// A second logger that happens to start at 02:00 leaves the very same rows as a change of the clock.
// On the nights on which most clocks go back, the change is far likelier. On any other, nothing tells.

// fitsRepeatedHour reports whether a clock may have gone back by an hour between two polls with this usual step.
func fitsRepeatedHour(before, after, usual int64) bool {
	change := after - after%stats.Hour + stats.Hour
	step := after + stats.Hour - before
	// Clocks go back between 23:00 and 04:00.
	hour := time.UnixMicro(change).UTC().Hour()
	atNight := hour >= 23 || hour <= 4
	// Polls that are over an hour apart go forward even when the clock goes back.
	isNextPoll := usual <= stats.Hour && step <= observe.GapSteps*usual
	return atNight && before < change && before > after && isNextPoll
}

// isNightOfChange reports whether a time on a wall clock lies in the night in which daylight
// saving ends in Europe, in North America, or in Australia and New Zealand.
func isNightOfChange(at int64) bool {
	morning := time.UnixMicro(at + 2*stats.Hour).UTC()
	month, day := morning.Month(), morning.Day()
	endsOctober := month == time.October && day > 31-7
	beginsNovemberOrApril := day <= 7 && (month == time.November || month == time.April)
	return (endsOctober || beginsNovemberOrApril) && morning.Weekday() == time.Sunday
}

// isUndated reports whether a time is in the year that stands in for an unknown one. Any of its nights may be that night.
func isUndated(at int64) bool { return time.UnixMicro(at).UTC().Year() == 2000 }

// endsOfRepeatedHour returns those of some sorted ends that a part of single polls continues an hour earlier.
func (p *part) endsOfRepeatedHour(ends []partEnd) (repeated []partEnd, err error) {
	if !p.unzoned {
		return nil, nil
	}
	start := p.firstRow.From
	lastPossible := start - start%stats.Hour + stats.Hour
	for _, end := range nearestEnds(endsIn(ends, stats.Interval{From: start, To: lastPossible}), lastPossible) {
		fits := end.unzoned && fitsRepeatedHour(end.at, start, max(end.latestStep, p.latestStep))
		if !fits || *end.first.Capabilities != *p.first.Capabilities || p.isCopyOf(end.part) {
			continue
		}
		// A copy of only the last rows ends where its original does.
		mayBeTail := p.To == end.To && p.From != end.From
		if mayBeTail || !isNightOfChange(start) {
			return nil, fmt.Errorf("%s has no time zone and begins an hour before %s ends, so the rows cannot tell "+
				"whether daylight saving ended there or both cover the same hour; read them one at a time",
				p.source.Name, end.source.Name)
		}
		repeated = append(repeated, end)
	}
	return repeated, nil
}

// isCopyOf reports whether the part has rows of another, as far as their first and last rows and their sums show.
func (p *part) isCopyOf(other *part) bool {
	sharesStart := p.From == other.From && stats.IsPrecise(p.From)
	sharesEnd := p.To == other.To && stats.IsPrecise(p.To)
	return sharesStart || sharesEnd || p.hasReadingsOf(other)
}

func (p *part) hasReadingsOf(other *part) bool {
	return p.Interval == other.Interval && sumsAgree(p.power, other.power) && sumsAgree(p.memory, other.memory)
}

// sumsAgree allows for sums that were rounded in another order.
func sumsAgree(a, b stats.Summary) bool {
	meansDiffer := math.Abs(a.Mean()-b.Mean()) > 1e-9*a.Mean()
	return a.Count() == b.Count() && !meansDiffer
}
