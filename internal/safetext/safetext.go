// Package safetext keeps someone else's text, such as a process name, from
// acting on a terminal or a spreadsheet.
package safetext

import (
	"strings"
	"unicode"
)

// Line makes s one line of valid UTF-8 without escapes or changes of direction.
func Line(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r >= ' ' && r <= '~':
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, s)
}

// Cell is Line for a CSV cell: an apostrophe goes before text that a
// spreadsheet would run as a formula.
func Cell(s string) string {
	s = Line(s)
	if startsFormula(s) {
		return "'" + s
	}
	return s
}

// FromCell takes off the apostrophe that Cell put on.
func FromCell(s string) string {
	if rest, quoted := strings.CutPrefix(s, "'"); quoted && startsFormula(rest) {
		return rest
	}
	return s
}

func startsFormula(s string) bool {
	return strings.IndexAny(strings.TrimLeft(s, " '"), "=+-@") == 0
}
