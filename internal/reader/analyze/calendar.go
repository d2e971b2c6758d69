package analyze

import (
	"time"

	"gputrack/internal/reader/observe"
	"gputrack/internal/reader/timeline"
	"gputrack/internal/stats"
)

// Calendar divides the wall clock into periods, such as days.
type Calendar struct {
	Layout       string // It spells the name of a period.
	months, days int    // A period is so long.
}

var calendars = map[Grouping]*Calendar{
	ByDay:   {Layout: time.DateOnly, days: 1},
	ByMonth: {Layout: "2006-01", months: 1},
}

// Calendar is nil unless the rows are periods.
func (by Grouping) Calendar() *Calendar { return calendars[by] }

// Next returns the start of the period after the one that starts at a time.
func (c *Calendar) Next(start time.Time) time.Time { return start.AddDate(0, c.months, c.days) }

// calendarPeriod is a day or a month. Its interval is on the wall clock, so that
// it stays the same when daylight saving changes the clock's offset.
type calendarPeriod struct {
	name string
	stats.Interval
}

// addByPeriod adds a segment of the timeline of all logs, in parts that each lie within one period.
func (a *aggregator) addByPeriod(d *device, seg *timeline.Segment) error {
	for a.calendar != nil {
		if seg.From == observe.NoTime {
			a.period = calendarPeriod{}
			break
		}
		ahead := observe.OffsetMicros(seg.Offset)
		if wall := seg.From + ahead; wall < a.period.From || wall >= a.period.To {
			name := time.UnixMicro(wall).UTC().Format(a.calendar.Layout)
			start, _ := time.Parse(a.calendar.Layout, name)
			a.period = calendarPeriod{name, stats.Interval{From: start.UnixMicro(), To: a.calendar.Next(start).UnixMicro()}}
		}
		end := a.period.To - ahead
		if seg.To <= end || end <= seg.From {
			break
		}
		first := *seg
		first.Observation = seg.Clone()
		first.Clip(stats.Interval{From: seg.From, To: end})
		seg.Clip(stats.Interval{From: end, To: seg.To})
		if err := a.addTo(d, &d.recentOfAll, forGPU|forShare, &first); err != nil {
			return err
		}
	}
	return a.addTo(d, &d.recentOfAll, forGPU|forShare, seg)
}
