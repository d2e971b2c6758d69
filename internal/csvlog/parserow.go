package csvlog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"

	"gputrack/internal/metric"
	"gputrack/internal/otherlog"
	"gputrack/internal/spelling"
)

// rowTime collects a row's time cells, which can come in any order. Each row
// sets the parts for which its layout has columns.
type rowTime struct {
	stamp    spelling.Stamp
	unix     int64
	stampErr error // why there is no stamp, if there is none; harmless where Unix time is there
}

var (
	noStamp   = spelling.Stamp{Micros: NoTime, Offset: NoZone}
	noRowTime = rowTime{stamp: noStamp, unix: NoTime}
)

// parseRow is the general path: it reads any spelling of a row into r.
func (p *parser) parseRow(line []byte, r *Record) error {
	l := p.layout
	cells, err := l.cut(line, &p.cells)
	if err = cmp.Or(err, l.unread); err != nil {
		return err
	}
	var overflow error
	for i := range l.columns {
		c := &l.columns[i]
		if err := p.parseCell(c, cells[i], r); err == spelling.ErrOverflow && c.role == roleNumber {
			r.Values[:cap(r.Values)][c.field], overflow = unknown, fmt.Errorf("%w (the rest of its row counts)", cellError(c, cells[i], err))
		} else if err != nil {
			return cellError(c, cells[i], err)
		}
		// The tracker has an event for this, and its notes quote the driver.
		r.Lost = r.Lost || !l.Spans && c.label != labelProcess && otherlog.SaysBroken(cells[i])
	}
	if err := p.finishRow(r); err != nil {
		return err
	}
	if r.Labels, err = p.labelsOf(cells, r.Lost); err == nil && overflow != nil {
		p.batch.problems.add(Problem{Line: r.Line, Cause: overflow})
	}
	return err
}

func cellError(c *column, cell []byte, err error) error {
	return fmt.Errorf("has %s in column %s, which %w", excerpt(cell), c.name, err)
}

// excerpt quotes the start of text from a log for a message.
func excerpt(text []byte) string {
	const most = 60
	if text = bytes.TrimSpace(text); len(text) > most {
		return strconv.Quote(string(text[:most]) + "...")
	}
	return strconv.Quote(string(text))
}

// parseCell reads one cell that is no label.
func (p *parser) parseCell(c *column, cell []byte, r *Record) (err error) {
	at := &p.at
	switch c.role {
	case roleNumber:
		r.Values[:cap(r.Values)][c.field], err = p.dialect.Number(cell, c.unit)
	case roleStamp:
		s, stampErr := p.dialect.Stamp(cell)
		if at.stamp = s; stampErr != nil && p.layout.hasUnix {
			at.stamp, at.stampErr = noRowTime.stamp, cellError(c, cell, stampErr)
		} else {
			err = stampErr
		}
	case roleUnixTime:
		if at.unix = NoTime; len(bytes.TrimSpace(cell)) > 0 {
			at.unix, err = p.dialect.UnixTime(cell)
		}
	case roleThrottleFlag:
		err = r.setThrottleFlag(bytes.TrimSpace(cell), c.reason)
	case roleThrottleSet:
		if cell = bytes.TrimSpace(cell); !spelling.IsMissing(cell) {
			r.hasThrottle, r.throttle = true, r.throttle|uint16(metric.ParseThrottle(cell))
		}
	}
	return err
}

func (r *Record) setThrottleFlag(cell []byte, reason metric.Throttle) error {
	is := func(word string) bool { return bytes.EqualFold(cell, []byte(word)) }
	switch {
	case is("OFF") || is("Not Active") || is("false"):
	case is("ON") || is("Active") || is("true"):
		r.throttle |= uint16(reason)
	case spelling.IsMissing(cell):
		return nil
	default:
		return errors.New("is neither on nor off")
	}
	r.hasThrottle = true
	return nil
}

// maxSpanSeconds is a year, longer than any interval.
const maxSpanSeconds = 366 * 24 * 3600

// finishRow settles what depends on several cells.
func (p *parser) finishRow(r *Record) error {
	l, at := p.layout, &p.at
	for _, f := range l.fallbacks {
		if math.IsNaN(r.Values[f.field]) {
			r.Values[f.field] = r.Values[:cap(r.Values)][f.slot]
		}
	}
	if l.usable != nil {
		r.Values[GPUMemoryUsable] = l.usable(r)
	}
	if l.dated {
		at.stamp = p.date
	}
	r.Time, r.Offset = at.stamp.Micros, at.stamp.Offset
	if !l.hasUnix && !l.Spans && !l.dated {
		return nil
	}
	if r.Value(Span) > maxSpanSeconds || r.Value(Polls) > maxSpanSeconds*1000 {
		return errors.New("has a span too long to be true")
	}
	if l.Spans && l.Kind == GPULog && !(r.Value(Polls) == 0 || r.Value(Polls)+r.Value(Span) >= 1) {
		return errors.New("lacks its polls or span_s")
	}
	if at.unix == NoTime {
		if r.Time == NoTime {
			return cmp.Or(at.stampErr, errors.New("has no time"))
		}
		return nil
	}
	if r.Offset == NoZone {
		offset, ok := spelling.ZoneOffset(r.Time, at.unix)
		if r.Time == NoTime {
			offset, p.batch.zoneLost = 0, p.batch.zoneLost || at.stampErr != nil
		} else if !ok {
			return fmt.Errorf("has a %s that is not the time in %s", ColUnixTime, ColTimeStamp)
		}
		r.Offset = offset
	}
	r.Time = at.unix
	return nil
}
