package csvlog

import "time"

// UsualStamp reads a time such as 2006-01-02 15:04:05.000000 as if it were UTC.
// The date may have slashes, a T may follow it, and the fraction may have any
// length. The standard library takes several times as long.
func UsualStamp(cell []byte) (micros int64, ok bool) {
	micros, ok = usualSeconds(cell)
	if !ok || len(cell) == secondsLength {
		return micros, ok
	}
	decimals := cell[secondsLength+1:]
	if cell[secondsLength] != '.' || len(decimals) == 0 {
		return 0, false
	}
	worth := int64(microsPerSecond)
	for _, digit := range decimals {
		if !IsDigit(digit) {
			return 0, false
		}
		worth /= 10
		micros += int64(digit-'0') * worth
	}
	return micros, true
}

// usualSeconds reads the start of such a time, up to its seconds.
func usualSeconds(s []byte) (micros int64, ok bool) {
	if len(s) < secondsLength {
		return 0, false
	}
	isDate := s[4] == s[7] && (s[4] == '-' || s[4] == '/')
	isClock := (s[10] == ' ' || s[10] == 'T') && s[13] == ':' && s[16] == ':'
	if !isDate || !isClock {
		return 0, false
	}
	var pairs [7]int
	for i, at := range [...]int{0, 2, 5, 8, 11, 14, 17} {
		if !IsDigit(s[at]) || !IsDigit(s[at+1]) {
			return 0, false
		}
		pairs[i] = int(s[at]-'0')*10 + int(s[at+1]-'0')
	}
	year := pairs[0]*100 + pairs[1]
	month, day := pairs[2], pairs[3]
	hour, minute, second := pairs[4], pairs[5], pairs[6]
	if year < 1970 || year >= 2200 {
		return 0, false // No GPU was logged then.
	}
	if month < 1 || month > 12 || day < 1 {
		return 0, false
	}
	if hour > 23 || minute > 59 || second > 60 {
		return 0, false
	}
	midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	dayExists := day <= 28 || midnight.Day() == day
	return (midnight.Unix() + int64(hour*3600+minute*60+second)) * microsPerSecond, dayExists
}

// IsUnixTime reports whether seconds lie between 1973 and 2200. Smaller numbers
// are elapsed seconds or a spreadsheet's day numbers.
func IsUnixTime(seconds float64) bool { return seconds >= 1e8 && seconds < 7.258e9 }

// ZoneOffset derives the zone, in seconds east of UTC, from a wall clock and the
// same instant in Unix time. Zones differ by quarter hours, and a spreadsheet may
// have cut either time to the minute. So 11:00:00 beside 10:00:40 UTC gives one
// hour, and 11:05:00 beside it is no zone's.
func ZoneOffset(wall, unix int64) (offset int32, ok bool) {
	difference := time.Duration(wall-unix) * time.Microsecond
	zone := difference.Round(15 * time.Minute)
	ok = zone.Abs() < 15*time.Hour && (difference-zone).Abs() < 61*time.Second
	return int32(zone / time.Second), ok
}
