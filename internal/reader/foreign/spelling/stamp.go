package spelling

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"gputrack/internal/csvlog"
)

const microsPerSecond = 1_000_000

// FirstDay stands in for the date that a log lacks.
const FirstDay = "2000-01-01"

var errNotTime = errors.New("is not a date and time")

const (
	errLostDate ambiguity = "has lost its date, as happens when a spreadsheet saves a log; " +
		"use the original, or format the column as yyyy-mm-dd hh:mm:ss.000 before saving"
	errDateOrder ambiguity = "could have the day or the month first; " +
		"say which with --date-order dmy or --date-order mdy"
)

var (
	// compactStamp matches 20260325-100000 and 2026-03-25_10-00-00, as in the names of files.
	compactStamp = regexp.MustCompile(`^(20\d\d)-?(\d\d)-?(\d\d)[-_T ]?(\d\d)-?(\d\d)-?(\d\d(?:\.\d+)?)$`)
	// minutesOnly matches 43:37.1, which is what Excel leaves of a time with a fraction.
	minutesOnly = regexp.MustCompile(`^\d\d?:\d\d[.,]\d+$`)
	// spelledTime matches any text with a time of day in it.
	spelledTime = regexp.MustCompile(`(?i)^(.*?)[ T_,]*` + // the date
		`(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?) ?([AP]M)? ?` + // the time of day
		`(?:(Z|UTC|GMT|[+-][01]\d(?::?[0-5]\d)?)|[A-Z]{2,4}T)?` + // the zone; an abbreviation can mean several
		`( \d{4})?$`) // the year, where date(1) puts it
)

// Stamp reads a date and time, or a Unix time.
func (d *Dialect) Stamp(cell []byte) (csvlog.Stamp, error) {
	cell = bytes.TrimSpace(cell)
	if micros, ok := csvlog.UsualStamp(cell); ok {
		return csvlog.Stamp{Micros: micros, Offset: csvlog.NoZone}, nil
	}
	if len(cell) == 0 && d.StampsFirstGPU {
		return csvlog.NoStamp, nil
	}
	// This spares a program's output the patterns below.
	if len(cell) == 0 || !csvlog.IsDigit(cell[0]) && !HasClock(cell) {
		return csvlog.Stamp{}, errNotTime
	}
	if m := compactStamp.FindSubmatch(cell); m != nil {
		return d.parseSpelledTime(fmt.Sprintf("%s/%s/%s %s:%s:%s", m[1], m[2], m[3], m[4], m[5], m[6]))
	}
	if csvlog.IsDigit(cell[0]) && !bytes.ContainsAny(cell, ":/-") {
		micros, err := d.UnixTime(cell)
		return csvlog.Stamp{Micros: micros}, err
	}
	return d.parseSpelledTime(string(cell))
}

// UnixTime takes seconds, or milli-, micro- or nanoseconds by their size. It returns microseconds.
func (d *Dialect) UnixTime(cell []byte) (int64, error) {
	cell = bytes.TrimSpace(cell)
	// Nanoseconds are too large for Number, so they lose three digits first.
	if whole, _, _ := bytes.Cut(cell, []byte{'.'}); len(whole) == len("1774432800000000000") {
		cell = whole[:len(whole)-3]
	}
	if bytes.IndexByte(cell, '+') > 0 && len(cell) <= len("1.23456789E+09") {
		return 0, errors.New("a spreadsheet has rounded")
	}
	value, err := d.Number(cell, "s")
	if err != nil || math.IsNaN(value) {
		return 0, errNotTime
	}
	for _, perSecond := range []float64{1, 1e3, 1e6} {
		// The seconds of the year 9999 must not pass for the milliseconds of 1978.
		const year2001 = 1e9
		tooEarly := perSecond > 1 && value/perSecond < year2001
		if csvlog.IsUnixTime(value/perSecond) && !tooEarly {
			return int64(value*(microsPerSecond/perSecond) + 0.5), nil
		}
	}
	return 0, errors.New("is a number but no Unix time")
}

// parseSpelledTime reads the rarer spellings, by rewriting them in the usual one.
func (d *Dialect) parseSpelledTime(cell string) (csvlog.Stamp, error) {
	cell = plainSpaces(cell)
	if minutesOnly.MatchString(cell) {
		return csvlog.Stamp{}, errLostDate
	}
	m := spelledTime.FindStringSubmatch(cell)
	if m == nil {
		return csvlog.Stamp{}, errNotTime
	}
	if m[1] == "" && !d.Undated {
		return csvlog.Stamp{}, errors.New("has no date")
	}
	day, err := d.parseDate(plainSpaces(cmp.Or(m[1]+m[5], FirstDay)))
	if err != nil {
		return csvlog.Stamp{}, err
	}
	clock := parseAny(m[2]+strings.ToUpper(m[3]), "15:04:05", "15:04", "15:04:05PM", "15:04PM")
	wall, ok := csvlog.UsualStamp([]byte(day.Format(time.DateOnly) + clock.Format(" 15:04:05.000000")))
	if !ok || clock.IsZero() {
		return csvlog.Stamp{}, errNotTime
	}
	if m[4] == "" {
		return csvlog.Stamp{Micros: wall, Offset: csvlog.NoZone}, nil
	}
	// UTC and GMT fit no layout, and so get the offset of the zero time, which is theirs.
	_, offset := parseAny(m[4], "Z07:00", "-0700", "-07").Zone()
	return csvlog.Stamp{Micros: wall - int64(offset)*microsPerSecond, Offset: int32(offset)}, nil
}

// plainSpaces turns each run of spaces into one, since some locales use spaces that do not break.
func plainSpaces(text string) string { return strings.Join(strings.Fields(text), " ") }

// toSlashes gives 2026-03-25 and 25. 03. 2026 the marks of the layouts.
var toSlashes = strings.NewReplacer("-", "/", ". ", "/", ".", "/", ",", "")

// dateLayouts are the dates in which the day cannot pass for the month.
var dateLayouts = []string{
	"2006/1/2", "20060102", "Mon Jan 2 2006", "Mon 2 Jan 2006",
	"2 Jan 2006", "2/Jan/2006", "2/Jan/06", "2 January 2006", "Jan 2 2006", "January 2 2006",
}

// parseDate returns the zero time for text that is no date.
func (d *Dialect) parseDate(text string) (time.Time, error) {
	slashed := toSlashes.Replace(text)
	dayFirst, monthFirst := parseAny(slashed, "2/1/2006", "2/1/06"), parseAny(slashed, "1/2/2006", "1/2/06")
	// No locale puts the month first between dots.
	dotted, open := strings.Contains(text, "."), d.DateOrder == AnyOrder
	switch {
	case dayFirst.IsZero() && monthFirst.IsZero():
		return parseAny(slashed, dateLayouts...), nil
	case dotted, dayFirst.Equal(monthFirst), d.DateOrder == DayFirst, open && monthFirst.IsZero():
		return dayFirst, nil
	case d.DateOrder == MonthFirst, dayFirst.IsZero():
		return monthFirst, nil
	}
	return time.Time{}, errDateOrder
}

// parseAny reads text by the first layout that fits, or returns the zero time.
func parseAny(text string, layouts ...string) time.Time {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t
		}
	}
	return time.Time{}
}
