package timeline

import (
	"fmt"

	"gputrack/internal/reader/observe"
	"gputrack/internal/stats"
)

// repeatCheck refuses a file of single polls whose time comes again, if its rows do not show how often that time counts.
//
// With a UUID, polls that come again are the same GPU's, so their time counts once. Without one, they may as well be
// another node's. Such a file is refused, unless at most one poll in a hundred is in doubt, as after a late row
// or a small correction of the clock. Package foreign has already judged the files that begin with a header.
type repeatCheck struct {
	series []polledTime // They are indexed by Labels.Series.
	// inDoubt is set while the current part began with nothing but a step back.
	inDoubt         bool
	polls, repeated int
	firstRepeat     observe.Instant
	doubtfulHour    *observe.Instant // The clock may have gone back by an hour to this time.

	names namingCheck
}

// polledTime is the time that a device's polls have covered, without the gaps.
type polledTime struct {
	stats.Intervals
	latest, step int64
}

// add is told how the observation follows those before it.
func (c *repeatCheck) add(o *observe.Observation, t transition) {
	c.names.add(o)
	if o.Spans || o.To == observe.NoTime {
		return
	}
	now := observe.Instant{Micros: o.To, Offset: o.Offset}
	switch t {
	case doubtfulHour:
		c.doubtfulHour = new(now)
	case clockReset:
		c.series = nil
	}
	if t.beginsPart() {
		c.inDoubt = t == headlessLog
	}
	if hasUUID(o) {
		return
	}

	for len(c.series) <= o.Series {
		c.series = append(c.series, polledTime{})
	}
	polled := &c.series[o.Series]
	c.polls++
	if c.inDoubt && polled.Covers(o.Interval) {
		if c.repeated == 0 {
			c.firstRepeat = now
		}
		c.repeated++
	}
	step := o.To - polled.latest
	if polled.latest != 0 && step > 0 {
		if step <= observe.GapSteps*polled.step {
			polled.Add(stats.Interval{From: polled.latest, To: o.To})
		}
		polled.step = step
	}
	polled.latest = o.To
}

// err is asked at the end of the file.
func (c *repeatCheck) err(name string) error {
	if c.doubtfulHour != nil {
		return fmt.Errorf("%s has no time zone and goes back an hour to %s, so the rows cannot tell whether daylight "+
			"saving ended there or two logs were joined; cut the file there, and read the parts one at a time", name, c.doubtfulHour)
	}
	if err := c.names.err(name); err != nil {
		return err
	}
	if c.repeated > max(len(c.series), c.polls/100) {
		return fmt.Errorf("%s goes back in time to %s, as when two nodes' or two loggers' files are joined, or the clock is set "+
			"back; cut the file there, and give each node's file separately, and only one logger's", name, c.firstRepeat)
	}
	return nil
}
