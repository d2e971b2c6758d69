// Package spelling reads numbers and times as tools, people and spreadsheets
// write them. Its errors complete a sentence that names the cell.
package spelling

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
)

// DateOrder says how to read a date such as 03/04/2024.
type DateOrder int

// With AnyOrder, the log's own dates must settle it.
const (
	AnyOrder DateOrder = iota
	DayFirst
	MonthFirst
)

// Dialect is how one file spells numbers and dates, as far as that is settled.
type Dialect struct {
	Decimal      byte // '.', ',' or 0 when nothing shows which
	PointIsUsual bool // nothing points to a locale with decimal commas
	DateOrder    DateOrder
}

type ambiguityError struct{ error }

func ambiguousf(format string, args ...any) error { return ambiguityError{fmt.Errorf(format, args...)} }

// IsAmbiguous reports whether err is about a cell that can be read in two ways.
// Skipping its row would bias the result.
func IsAmbiguous(err error) bool { return errors.As(err, new(ambiguityError)) }

// Learn lets the cells that can be read in one way only settle what is still
// open. Where there are unixTimes, each is the instant of the stamp in its place.
func (d *Dialect) Learn(numbers, stamps, unixTimes [][]byte) {
	var marks [256]bool
	for _, cell := range numbers {
		mantissa, _, _ := CutNumber(bytes.TrimSpace(cell))
		mark, _ := decimalMarkOf(mantissa)
		marks[mark] = true
	}
	d.PointIsUsual = d.PointIsUsual && !marks[',']
	d.Decimal = cmp.Or(d.Decimal, onlyOne(marks[:], byte('.'), ','))
	d.DateOrder = cmp.Or(d.DateOrder, d.learnDateOrder(stamps, unixTimes))
}

// learnDateOrder goes by a date that exists in one order only, or that Unix time agrees with in one only.
func (d Dialect) learnDateOrder(stamps, unixTimes [][]byte) DateOrder {
	var settled [MonthFirst + 1]bool
	for i, cell := range stamps {
		if _, usual := UsualSeconds(bytes.TrimSpace(cell)); usual {
			continue
		}
		var fits [MonthFirst + 1]bool
		for d.DateOrder = DayFirst; d.DateOrder <= MonthFirst; d.DateOrder++ {
			s, err := d.Stamp(cell)
			if fits[d.DateOrder] = err == nil; err == nil && i < len(unixTimes) {
				if unix, err := d.UnixTime(unixTimes[i]); err == nil {
					_, fits[d.DateOrder] = ZoneOffset(s.Micros, unix)
				}
			}
		}
		settled[onlyOne(fits[:], DayFirst, MonthFirst)] = true
	}
	return onlyOne(settled[:], DayFirst, MonthFirst)
}

// onlyOne returns whichever of a and b was seen, or 0 for both or neither.
func onlyOne[T byte | DateOrder](seen []bool, a, b T) T {
	switch {
	case seen[a] == seen[b]:
		return 0
	case seen[a]:
		return a
	}
	return b
}
