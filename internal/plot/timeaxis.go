package plot

import (
	"time"
)

// Lengths of time, in microseconds.
const (
	millisecond = 1000
	second      = 1000 * millisecond
	minute      = 60 * second
	hour        = 60 * minute
	day         = 24 * hour
	month       = 30 * day // nominal: ticks follow the calendar
	year        = 12 * month
)

var timeSteps = [...]int64{
	1, 2, 5, 10, 20, 50, 100, 200, 500,
	millisecond, 2 * millisecond, 5 * millisecond, 10 * millisecond, 20 * millisecond, 50 * millisecond,
	100 * millisecond, 200 * millisecond, 500 * millisecond,
	second, 2 * second, 5 * second, 10 * second, 15 * second, 30 * second,
	minute, 2 * minute, 5 * minute, 10 * minute, 15 * minute, 30 * minute,
	hour, 2 * hour, 3 * hour, 6 * hour, 12 * hour,
	day, 2 * day, 4 * day, 7 * day, 14 * day,
	month, 2 * month, 3 * month, 6 * month,
	year, 2 * year, 5 * year, 10 * year, 20 * year, 50 * year, 100 * year, 500 * year, 2000 * year, 10000 * year,
}

// A timeAxis maps a window onto a width. Its x counts from a panel's left edge.
type timeAxis struct {
	start, end int64
	width      float64
	ticks      []timeTick
	title      string
}

type timeTick struct {
	x float64
	// The second line, such as the date, is there only where it changes.
	lines [2]string
}

// x puts a time outside the window at its edge.
func (a timeAxis) x(t int64) float64 {
	if a.start == a.end {
		return a.width / 2
	}
	return float64(min(max(t, a.start), a.end)-a.start) / float64(a.end-a.start) * a.width
}

// newTimeAxis takes the finest round step whose labels stay well apart.
func (s timeSheet) newTimeAxis(width float64) timeAxis {
	a := timeAxis{start: s.Start, end: s.End, width: width}
	if s.Elapsed {
		return s.elapsedAxis(a)
	}
	if a.title = "Time"; clean(s.ZoneName) != "" {
		a.title += " (" + clean(s.ZoneName) + ")"
	}
	zone := s.Zone
	if zone == nil {
		zone = time.UTC
	}
	if a.start == a.end {
		a.ticks = []timeTick{{a.x(a.start), [2]string{
			time.UnixMicro(a.start).In(zone).Format("15:04:05.999999"),
			time.UnixMicro(a.start).In(zone).Format(time.DateOnly),
		}}}
		return a
	}
	// A wide axis can afford more air between its labels.
	air := min(max(0.8*s.em, width/20), 3*s.em)
	var lone []timeTick
	for _, step := range timeSteps {
		if float64(a.end-a.start)/float64(step) > width/s.em {
			continue
		}
		times := roundTimes(a.start, a.end, step, zone)
		if len(times) == 0 {
			break
		}
		lone = a.labelled(times[len(times)/2:][:1], step)
		a.ticks = a.labelled(times, step)
		if len(times) > 1 && !s.labelsApart(a, 1, 0.6*s.em) {
			a.ticks[0].lines[1] = "" // the change of date that follows implies it
		}
		if s.labelsApart(a, 0, air) && s.labelsApart(a, 1, 0.6*s.em) {
			return a
		}
	}
	a.ticks = lone
	return a
}

// roundTimes lists the times in a window at which the wall clock shows a
// multiple of step.
func roundTimes(start, end, step int64, zone *time.Location) (times []time.Time) {
	if step >= month {
		months := int(step / month)
		first := time.UnixMicro(start).In(zone)
		for m := (first.Year()*12 + int(first.Month()) - 1) / months * months; ; m += months {
			// Where the clocks skip midnight, it may come out in the month before.
			t := time.Date(0, time.Month(m+1), 1, 0, 0, 0, 0, zone)
			if t.Day() != 1 {
				t = t.Add(time.Hour)
			}
			if t.UnixMicro() > end {
				return times
			}
			if t.UnixMicro() >= start {
				times = append(times, t)
			}
		}
	}
	const monday = 4 * day // the first of 1970, so that weeks start on one
	for t := start; t <= end; {
		now := time.UnixMicro(t).In(zone)
		_, offset := now.Zone()
		next := t + ((monday-t-int64(offset)*second)%step+step)%step
		if _, change := now.ZoneBounds(); change.After(now) && change.UnixMicro() <= next {
			t = change.UnixMicro()
			continue
		}
		if next <= end {
			times = append(times, time.UnixMicro(next).In(zone))
		}
		t = next + 1
	}
	return times
}

func (a timeAxis) labelled(times []time.Time, step int64) (ticks []timeTick) {
	fine, coarse := timeLayouts(step)
	previous := ""
	for _, t := range times {
		tick := timeTick{a.x(t.UnixMicro()), [2]string{t.Format(fine)}}
		if text := t.Format(coarse); text != previous {
			tick.lines[1], previous = text, text
		}
		ticks = append(ticks, tick)
	}
	return ticks
}

func timeLayouts(step int64) (fine, coarse string) {
	switch {
	case step >= year:
		return "2006", ""
	case step >= month:
		return "Jan", "2006"
	case step >= day:
		return "2 Jan", "2006"
	case step >= minute:
		return "15:04", time.DateOnly
	}
	fine = "15:04:05.000000"
	for unit := int64(10); unit <= step && unit <= second; unit *= 10 {
		fine = fine[:len(fine)-1]
	}
	if step >= second {
		fine = time.TimeOnly
	}
	return fine, time.DateOnly
}

// tickLabel centres a text on its tick, as far as the axis's ends allow.
func (s timeSheet) tickLabel(a timeAxis, tick timeTick, line int) (left, right float64) {
	width, overhang := s.plain().width(tick.lines[line]), 0.5*s.em
	left = min(max(tick.x-width/2, -overhang), a.width+overhang-width)
	return left, left + width
}

func (s timeSheet) labelsApart(a timeAxis, line int, air float64) bool {
	free := -a.width
	for _, tick := range a.ticks {
		if tick.lines[line] == "" {
			continue
		}
		left, right := s.tickLabel(a, tick, line)
		if left < free {
			return false
		}
		free = right + air
	}
	return true
}

// narrowestPanel has room for the longest label of a time tick.
func (s timeSheet) narrowestPanel() float64 { return 7 * s.em }

// timeAxisHeight is the room from the lowest panel to the end of the page.
func (s timeSheet) timeAxisHeight() float64 {
	if s.Elapsed {
		return tickRoom + 2.5*s.em + s.margin
	}
	return tickRoom + 3.6*s.em + s.margin
}

// paintTimeTicks marks the bottom edge of area.
func (s timeSheet) paintTimeTicks(p canvas, area box, a timeAxis, labelled bool) {
	var marks []box
	length := tickLength
	if !labelled {
		length /= 2
	}
	for _, tick := range a.ticks {
		marks = append(marks, vertical(area.left+tick.x, area.bottom, area.bottom+length))
		for line, text := range tick.lines {
			if labelled && text != "" {
				left, right := s.tickLabel(a, tick, line)
				at := point{area.left + (left+right)/2, area.bottom + tickRoom + (0.9+1.15*float64(line))*s.em}
				p.text(label{style: s.plain(), text: text, at: at, align: alignCentre})
			}
		}
	}
	p.fill(faintInk, marks...)
}

func (s timeSheet) paintTimeTitle(p canvas, a timeAxis, left, right float64) {
	at := point{(left + right) / 2, s.height - s.margin - 0.2*s.em}
	p.text(label{style: s.plain(), text: s.plain().shorten(a.title, right-left), at: at, align: alignCentre})
}
