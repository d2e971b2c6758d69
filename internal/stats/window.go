package stats

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"gputrack/internal/duration"
)

// Anchor says what a Bound's time counts from.
type Anchor int

// The anchors. The zero Bound is Open.
const (
	Open      Anchor = iota
	WallClock        // the log's own, whatever its zone
	Absolute         // typed with an offset from UTC
	FirstRow
	LastRow
	resolved // a FirstRow or LastRow bound, once that row's time is known
)

// Bound is one end of a window.
type Bound struct {
	Anchor Anchor
	Text   string // as typed
	micros int64
}

// Window is the time to report on. It includes both its bounds.
type Window struct{ Start, End Bound }

var boundPattern = regexp.MustCompile(`^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[ T_]+(\d\d?)(?::(\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)?)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?$`)

// ParseWindow reads the bounds as users type them; an empty one is open. The
// end takes in the whole of its last unit, so that 09:38 runs through 09:38:59.999999.
func ParseWindow(start, end string) (w Window, err error) {
	if w.Start, _, err = parseBound(start); err != nil {
		return w, err
	}
	var unit int64
	if w.End, unit, err = parseBound(end); err != nil {
		return w, err
	}
	w.End.micros += unit - 1
	return w, w.check()
}

// ErrReversed is matched by the error for a window that ends before it starts.
var ErrReversed = errors.New("the window ends before it starts")

func (w Window) check() error {
	if w.Start.Anchor != Open && w.Start.Anchor == w.End.Anchor && w.End.micros < w.Start.micros {
		return fmt.Errorf("%w: %s is after %s", ErrReversed, w.Start.Text, w.End.Text)
	}
	return nil
}

func parseBound(text string) (b Bound, unit int64, err error) {
	if b.Text = strings.TrimSpace(text); b.Text == "" {
		return b, 1, nil
	}
	unreadable := fmt.Errorf(`cannot read the time %q: write it as "2023-06-01 17:14", or as +10m after the log's start or -5m before its end`, text)
	if sign := b.Text[0]; sign == '+' || sign == '-' {
		length, err := duration.Parse(b.Text[1:])
		if err != nil {
			return b, 0, unreadable
		}
		if b.Anchor, b.micros = FirstRow, length.Microseconds(); sign == '-' {
			b.Anchor, b.micros = LastRow, -length.Microseconds()
		}
		return b, 1, nil
	}
	m := boundPattern.FindStringSubmatch(b.Text)
	if m == nil {
		return b, 0, unreadable
	}
	var parts [6]int
	for i, length := range [...]int64{0, 0, 24 * Hour, Hour, Minute, Second} {
		if m[i+1] != "" {
			parts[i], _ = strconv.Atoi(m[i+1])
			unit = length
		}
	}
	t := time.Date(parts[0], time.Month(parts[1]), parts[2], parts[3], parts[4], parts[5], 0, time.UTC)
	if parts != [6]int{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second()} {
		return b, 0, fmt.Errorf("cannot read the time %q: there is no such day or time of day", text)
	}
	fraction, _ := strconv.ParseInt((m[7] + "000000")[:6], 10, 64)
	if m[7] != "" {
		unit = int64(math.Pow10(6 - min(6, len(m[7]))))
	}
	b.Anchor, b.micros = WallClock, t.UnixMicro()+fraction
	if zone := m[8]; zone != "" {
		b.Anchor = Absolute
		if offset, err := time.Parse("-0700", (strings.ReplaceAll(zone, ":", "") + "0000")[:5]); err == nil {
			_, seconds := offset.Zone()
			b.micros -= int64(seconds) * Second
		} else if zone != "Z" && zone != "UTC" {
			return b, 0, unreadable
		}
	}
	return b, unit, nil
}

// NeedsAllRows reports whether the window cannot be resolved from the logs' first rows.
func (w Window) NeedsAllRows() bool { return w.Uses(LastRow) }

// IsOpen reports whether the window takes in everything.
func (w Window) IsOpen() bool { return w.Start.Anchor == Open && w.End.Anchor == Open }

// Uses reports whether a bound has this anchor.
func (w Window) Uses(a Anchor) bool { return w.Start.Anchor == a || w.End.Anchor == a }

// Resolve fixes the bounds that count from the first or the last row.
func (w Window) Resolve(rows Interval) (Window, error) {
	for _, b := range []*Bound{&w.Start, &w.End} {
		switch b.Anchor {
		case FirstRow:
			b.Anchor, b.micros = resolved, rows.From+b.micros
		case LastRow:
			b.Anchor, b.micros = resolved, rows.To+b.micros
		}
	}
	return w, w.check()
}

// Holds reports whether all of an interval lies in a resolved window, for a
// log whose wall clock is offset ahead of its times. A span that ends just as the
// window's last unit does lies in it, so that adjacent windows add up.
func (w *Window) Holds(i Interval, offset int64) bool {
	return (w.Start.Anchor == Open || i.From >= w.Start.at(offset)) && (w.End.Anchor == Open || max(i.From, i.To-1) <= w.End.at(offset))
}

func (b *Bound) at(offset int64) int64 {
	if b.Anchor == WallClock {
		return b.micros - offset
	}
	return b.micros
}
