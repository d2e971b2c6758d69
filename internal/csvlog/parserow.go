package csvlog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"

	"gputrack/internal/metric"
	"gputrack/internal/words"
)

// rowTime collects a row's time cells, which can come in any order. Each row
// sets the parts for which its layout has columns.
type rowTime struct {
	stamp    stamp
	unix     int64
	stampErr error // why there is no stamp, if there is none; harmless where Unix time is there
}

var noRowTime = rowTime{stamp: stamp{NoTime, NoZone}, unix: NoTime}

// parseRow is the general path: it reads any spelling of a row into r.
func (p *parser) parseRow(cells [][]byte, r *Record) error {
	l := p.layout
	for len(cells) > len(l.columns) && len(bytes.TrimSpace(cells[len(cells)-1])) == 0 {
		cells = cells[:len(cells)-1]
	}
	if last := len(l.columns) - 1; len(cells) > last+1 && l.delimiter == blanks && l.columns[last].label == labelProcess {
		cells = append(cells[:last], bytes.Join(cells[last:], []byte{' '}))
	}
	if len(cells) != len(l.columns) {
		return fmt.Errorf("has %s where the header has %d", words.Count(len(cells), "cell"), len(l.columns))
	}
	var date, clock []byte
	for i := range l.columns {
		switch c := &l.columns[i]; c.role {
		case roleDate:
			date = cells[i]
		case roleClock:
			clock = cells[i]
		default:
			if err := p.parseCell(c, cells[i], r); err != nil {
				return cellError(c, cells[i], err)
			}
		}
	}
	if date != nil {
		cell := joinDateAndClock(p.scratch[:0], bytes.TrimSpace(date), bytes.TrimSpace(clock))
		c := column{role: roleStamp, name: "Date and Time"}
		if err := p.parseCell(&c, cell, r); err != nil {
			return cellError(&c, cell, err)
		}
	}
	if err := p.finishRow(r); err != nil {
		return err
	}
	var err error
	r.Labels, err = p.labelsOf(cells)
	return err
}

// joinDateAndClock spells dmon's 20191221 in the usual way, which is quick to read.
func joinDateAndClock(cell, date, clock []byte) []byte {
	if len(date) == 8 && isDigit(date[2]) && isDigit(date[4]) {
		cell = append(cell, date[0], date[1], date[2], date[3], '-', date[4], date[5], '-', date[6], date[7])
	} else {
		cell = append(cell, date...)
	}
	return append(append(cell, ' '), clock...)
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
		r.Values[:cap(r.Values)][c.field], err = p.dialect.parseNumber(cell, c)
		r.Lost = r.Lost || bytes.HasSuffix(cell, []byte(" lost]")) || bytes.HasSuffix(cell, []byte(" reset]"))
	case roleStamp:
		s, stampErr := p.dialect.parseStamp(cell)
		if at.stamp = s; stampErr != nil && p.layout.hasUnix {
			at.stamp, at.stampErr = noRowTime.stamp, cellError(c, cell, stampErr)
		} else {
			err = stampErr
		}
	case roleUnixTime:
		if at.unix = NoTime; len(bytes.TrimSpace(cell)) > 0 {
			at.unix, err = p.dialect.parseUnixTime(cell)
		}
	case roleThrottleFlag:
		err = r.setThrottleFlag(bytes.TrimSpace(cell), c.reason)
	case roleThrottleSet:
		if cell = bytes.TrimSpace(cell); !isMissing(cell) {
			r.hasThrottle, r.throttle = true, r.throttle|uint16(metric.ParseThrottle(cell))
		}
	}
	return err
}

func (r *Record) setThrottleFlag(cell []byte, reason Throttle) error {
	is := func(word string) bool { return bytes.EqualFold(cell, []byte(word)) }
	switch {
	case is("OFF") || is("Not Active") || is("false"):
	case is("ON") || is("Active") || is("true"):
		r.throttle |= uint16(reason)
	case isMissing(cell):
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
	r.Time, r.Offset = at.stamp.micros, at.stamp.offset
	if !l.hasUnix && !l.Spans {
		return nil
	}
	if r.Value(Span) > maxSpanSeconds || r.Value(Polls) > maxSpanSeconds*1000 {
		return errors.New("has a span too long to be true")
	}
	if l.Spans && l.Kind == GPULog && !(r.Value(Polls) == 0 || r.Value(Polls)+r.Value(Span) >= 1) {
		return fmt.Errorf("lacks its %s or %s", ColPolls, ColSpan)
	}
	if at.unix == NoTime {
		if r.Time == NoTime {
			return cmp.Or(at.stampErr, errors.New("has no time"))
		}
		return nil
	}
	if r.Offset == NoZone {
		offset, ok := zoneOffset(r.Time, at.unix)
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
