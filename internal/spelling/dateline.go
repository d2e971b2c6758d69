package spelling

import (
	"bytes"
	"regexp"
)

var caption = regexp.MustCompile(`^[A-Za-z ]+[:=] *`)

// Undecorate strips what a script may echo around a date on a line of its own,
// as in "=== Time: 2026-03-25 10:00:00 ===", and what a spreadsheet adds.
func Undecorate(line []byte) []byte {
	line = bytes.Trim(line, " \t\r=-#*[]\",;\ufeff")
	return line[len(caption.Find(line)):]
}

// MayBeStamp is a quick test that spares most text the search for a date in it.
func MayBeStamp(text []byte) bool {
	if len(text) < len("1741597200") || len(text) > len("Wednesday, 25 September 2026 10:00:00.000000000 PM +01:00") {
		return false
	}
	// After a comma comes a row's next cell, unless it is the nanoseconds of date -Ins.
	if _, after, _ := bytes.Cut(text, []byte{','}); len(after) > 0 && isDigit(after[0]) && len(after) != len("000000000+01:00") {
		return false
	}
	return bytes.IndexByte(text, ':') > 0 || len(bytes.Trim(text, "0123456789._-")) == 0 && bytes.Count(text, []byte{'.'}) < 2
}
