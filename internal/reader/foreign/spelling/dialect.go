// Package spelling reads numbers, times and the driver's messages as tools,
// people and spreadsheets write them. Its errors complete a sentence that names
// the cell.
package spelling

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"gputrack/internal/csvlog"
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
// It is a csvlog.Spelling.
type Dialect struct {
	Decimal      byte // '.', ',' or 0 when nothing shows which
	PointIsUsual bool // nothing points to a locale with decimal commas
	DateOrder    DateOrder

	Undated        bool // A time of day alone is one of FirstDay.
	CommaInStamp   bool // A comma before the fraction of a second cuts each stamp in two cells.
	StampsFirstGPU bool // Only a round's first row has a stamp, so an empty one is csvlog.NoStamp.
}

// DecimalMark returns the mark that is known or assumed to be decimal, or 0.
func (d *Dialect) DecimalMark() byte {
	if d.Decimal == 0 && d.PointIsUsual {
		return '.'
	}
	return d.Decimal
}

// ambiguity is an error that says how to settle it.
type ambiguity string

func (a ambiguity) Error() string { return string(a) }

// IsAmbiguous reports whether err is about a cell that can be read in two ways.
// Skipping its row would bias the result.
func IsAmbiguous(err error) bool { return errors.As(err, new(ambiguity)) }

// Learn lets the cells that can be read in one way only settle what is still
// open. For example, "50,25" shows that "1.234" is over a thousand, and
// 13/03/2026 shows that 12/03/2026 is in March. Cells that contradict each other
// settle nothing. Where there are unixTimes, each is the instant of the stamp in its place.
func (d *Dialect) Learn(numbers, stamps, unixTimes [][]byte) {
	marks := map[byte]bool{}
	for _, cell := range numbers {
		mantissa, _, _ := cutNumber(bytes.TrimSpace(cell))
		mark, ambiguous := decimalMarkOf(mantissa)
		marks[mark] = marks[mark] || !ambiguous
	}
	d.PointIsUsual = d.PointIsUsual && !marks[',']
	d.Decimal = cmp.Or(d.Decimal, onlyOne(marks, '.', ','))

	orders := map[DateOrder]bool{}
	unixTimes = slices.Concat(unixTimes, make([][]byte, len(stamps))) // An empty one rules out no order.
	for i, stamp := range stamps {
		dayFirst, monthFirst := d.fits(DayFirst, stamp, unixTimes[i]), d.fits(MonthFirst, stamp, unixTimes[i])
		orders[DayFirst] = orders[DayFirst] || dayFirst && !monthFirst
		orders[MonthFirst] = orders[MonthFirst] || monthFirst && !dayFirst
	}
	d.DateOrder = cmp.Or(d.DateOrder, onlyOne(orders, DayFirst, MonthFirst))
}

// fits reports whether the date of stamp exists in this order, and agrees with unixTime if there is one.
func (d *Dialect) fits(order DateOrder, stamp, unixTime []byte) bool {
	trial := Dialect{Decimal: d.Decimal, DateOrder: order}
	wall, err := trial.Stamp(stamp)
	unix, unixErr := trial.UnixTime(unixTime)
	_, agrees := csvlog.ZoneOffset(wall.Micros, unix)
	return err == nil && (unixErr != nil || agrees)
}

// onlyOne returns the zero value unless exactly one of a and b has been seen.
func onlyOne[T comparable](seen map[T]bool, a, b T) (only T) {
	if seen[a] == seen[b] {
		return only
	}
	if seen[a] {
		return a
	}
	return b
}
