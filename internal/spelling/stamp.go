package spelling

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"gputrack/internal/metric"
)

const (
	microsPerSecond = 1_000_000
	secondsLength   = len("2006-01-02 15:04:05")
)

// Stamp is a time as a log gives it.
type Stamp struct {
	Micros int64 // Unix microseconds; with NoZone, the wall clock read as if it were UTC
	Offset int32 // of the wall clock, in seconds east of UTC
}

// String spells the time as Dialect.Stamp reads it back.
func (s Stamp) String() string {
	const layout = "2006-01-02 15:04:05.000000"
	if s.Offset == NoZone {
		return time.UnixMicro(s.Micros).UTC().Format(layout)
	}
	return time.UnixMicro(s.Micros).In(time.FixedZone("", int(s.Offset))).Format(layout + "Z07:00")
}

// NoZone is the offset of a time that names none.
const NoZone = math.MinInt32

var errNotTime = errors.New("is not a date and time")

// Stamp reads a date and time, or a Unix time.
func (d Dialect) Stamp(cell []byte) (Stamp, error) {
	cell = bytes.TrimSpace(cell)
	if seconds, ok := UsualSeconds(cell); ok {
		if fraction, length := parseFraction(cell[secondsLength:]); secondsLength+length == len(cell) {
			return Stamp{seconds + fraction, NoZone}, nil
		}
	}
	if m := compactStamp.FindSubmatch(cell); m != nil {
		return d.parseSpelledTime(fmt.Sprintf("%s %s:%s:%s", m[1], m[2], m[3], m[4]))
	}
	if len(cell) > 0 && !bytes.ContainsAny(cell, ":/") && isDigit(cell[0]) && bytes.Count(cell, []byte{'-'}) == 0 {
		micros, err := d.UnixTime(cell)
		return Stamp{micros, 0}, err
	}
	return d.parseSpelledTime(string(cell))
}

// UsualSeconds reads the usual start of a stamp, 2006-01-02 15:04:05, with
// dashes or slashes and a space or a T.
func UsualSeconds(s []byte) (micros int64, ok bool) {
	if len(s) < secondsLength || s[4] != s[7] || s[4] != '-' && s[4] != '/' ||
		s[10] != ' ' && s[10] != 'T' || s[13] != ':' || s[16] != ':' {
		return 0, false
	}
	var pairs [7]int
	for i, at := range [...]int{0, 2, 5, 8, 11, 14, 17} {
		if !isDigit(s[at]) || !isDigit(s[at+1]) {
			return 0, false
		}
		pairs[i] = int(s[at]-'0')*10 + int(s[at+1]-'0')
	}
	return civilMicros(pairs[0]*100+pairs[1], pairs[2], pairs[3], pairs[4], pairs[5], pairs[6])
}

// civilMicros refuses days that do not exist, and years in which no GPU was logged.
func civilMicros(year, month, day, hour, minute, second int) (micros int64, ok bool) {
	if year < 1970 || year >= 2200 || month < 1 || month > 12 || day < 1 || hour > 23 || minute > 59 || second > 60 {
		return 0, false
	}
	midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return (midnight.Unix() + int64(hour*3600+minute*60+second)) * microsPerSecond, day <= 28 || midnight.Day() == day
}

var fractionScale = [...]int64{1e6, 1e5, 1e4, 1e3, 100, 10, 1}

// parseFraction reads a point and digits at the start of s, if they are there.
func parseFraction(s []byte) (micros int64, length int) {
	if len(s) < 2 || s[0] != '.' {
		return 0, 0
	}
	for length = 1; length < len(s) && isDigit(s[length]); length++ {
		if length <= 6 {
			micros = micros*10 + int64(s[length]-'0')
		}
	}
	return micros * fractionScale[min(length-1, 6)], length
}

// The Unix times that count as such, from 1973 to 2200. Smaller numbers are
// elapsed seconds or a spreadsheet's day numbers.
const MinUnixSeconds, MaxUnixSeconds = 1e8, 7.258e9

// UnixTime takes seconds, or milli-, micro- or nanoseconds by their size.
func (d Dialect) UnixTime(cell []byte) (int64, error) {
	cell = bytes.TrimSpace(cell)
	whole, fraction, _ := bytes.Cut(cell, []byte{'.'})
	if n, err := strconv.ParseInt(string(whole), 10, 64); err == nil && len(fraction) == 0 && float64(n) > metric.Ceiling("s") {
		cell = whole[:len(whole)-3]
	}
	value, err := d.Number(cell, "s")
	if err != nil || value != value {
		return 0, errNotTime
	}
	for _, perSecond := range []float64{1, 1e3, 1e6} {
		if seconds := value / perSecond; seconds >= MinUnixSeconds && seconds < MaxUnixSeconds {
			return int64(value*(microsPerSecond/perSecond) + 0.5), nil
		}
	}
	return 0, errors.New("is a number but no Unix time")
}

var (
	clockPattern   = regexp.MustCompile(`(?i)^(.*?)[ T_,]*(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?([AP]M)? ?(?:(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)|[A-Z]{2,4}T)?( \d{4})?$`)
	compactStamp   = regexp.MustCompile(`^(20\d{6})[-_T ]?(\d\d)(\d\d)(\d\d(?:\.\d+)?)$`)
	numericDate    = regexp.MustCompile(`^(\d{1,4})([-/.]) ?(\d\d?)[-/.] ?(\d{1,4})$`)
	minutesPattern = regexp.MustCompile(`^\d\d?:\d\d[.,]\d+$`)
)

// parseSpelledTime reads the rarer spellings.
func (d Dialect) parseSpelledTime(cell string) (Stamp, error) {
	cell = strings.Join(strings.Fields(cell), " ") // some locales use spaces that do not break
	m := clockPattern.FindStringSubmatch(cell)
	if minutesPattern.MatchString(cell) {
		return Stamp{}, ambiguousf("has lost its date, as happens when a spreadsheet saves a log; use the original, or format the column as yyyy-mm-dd hh:mm:ss.000 before saving")
	}
	if m == nil {
		return Stamp{}, errNotTime
	}
	if m[1] == "" {
		return Stamp{}, errors.New("has no date")
	}
	// date(1) puts the year last. A zone's abbreviation can mean several, so it is passed over.
	year, month, day, err := d.parseDate(strings.Join(strings.Fields(m[1]+m[8]), " "))
	if err != nil {
		return Stamp{}, err
	}
	hour := atoi(m[2])
	if m[6] != "" {
		if hour %= 12; strings.EqualFold(m[6], "PM") {
			hour += 12
		}
	}
	micros, ok := civilMicros(year, month, day, hour, atoi(m[3]), atoi(m[4]))
	if !ok {
		return Stamp{}, errNotTime
	}
	fraction, _ := parseFraction([]byte("." + m[5]))
	s := Stamp{micros + fraction, NoZone}
	if zone := m[7]; zone != "" {
		s.Offset = 0
		if digits := strings.ReplaceAll(zone[1:], ":", "") + "00"; zone[0] == '+' || zone[0] == '-' {
			if s.Offset = int32(atoi(digits[:2])*3600 + atoi(digits[2:4])*60); zone[0] == '-' {
				s.Offset = -s.Offset
			}
		}
		s.Micros -= int64(s.Offset) * microsPerSecond
	}
	return s, nil
}

func (d Dialect) parseDate(text string) (year, month, day int, err error) {
	m := numericDate.FindStringSubmatch(text)
	if m == nil {
		for _, layout := range []string{"20060102", "2 Jan 2006", "2-Jan-2006", "2-Jan-06", "2 January 2006", "Jan 2, 2006", "Jan 2 2006", "January 2, 2006", "Mon Jan 2 2006", "Mon 2 Jan 2006", "Mon, 2 Jan 2006"} {
			if t, err := time.Parse(layout, text); err == nil {
				return t.Year(), int(t.Month()), t.Day(), nil
			}
		}
		return 0, 0, 0, errNotTime
	}
	first, second, last := atoi(m[1]), atoi(m[3]), atoi(m[4])
	if len(m[1]) == 4 {
		return first, second, last, nil
	}
	order := d.DateOrder
	if order == AnyOrder || m[2] == "." {
		order = dateOrderOf(m)
	}
	if len(m[4]) == 2 {
		last += 2000
	}
	switch {
	case order == DayFirst, first == second:
		return last, second, first, nil
	case order == MonthFirst:
		return last, first, second, nil
	}
	return 0, 0, 0, ambiguousf("could have the day or the month first; say which with --date-order dmy or --date-order mdy")
}

// dateOrderOf returns the order that a match of numericDate shows by itself.
func dateOrderOf(m []string) DateOrder {
	switch {
	case m[2] == "." || atoi(m[1]) > 12:
		return DayFirst
	case atoi(m[3]) > 12:
		return MonthFirst
	}
	return AnyOrder
}

// atoi is for digits that a pattern has matched; none at all are 0.
func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// ZoneOffset derives the zone from a wall clock and the same instant in Unix
// time. A spreadsheet may have cut either to the minute, and zones differ by quarter hours.
func ZoneOffset(wall, unix int64) (offset int32, ok bool) {
	const quarterHour, limit = 900 * microsPerSecond, 15 * 4
	quarters := (wall - unix + quarterHour/2 + limit*quarterHour) / quarterHour
	offset = int32(quarters-limit) * 900
	off := wall - unix - int64(offset)*microsPerSecond
	return offset, quarters > 0 && quarters < 2*limit && max(off, -off) < 61*microsPerSecond
}
