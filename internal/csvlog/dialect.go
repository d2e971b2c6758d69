package csvlog

import (
	"bytes"
	"cmp"
)

// DateOrder says how to read a date such as 03/04/2024.
type DateOrder int

// With AnyOrder, the log's own dates must settle it.
const (
	AnyOrder DateOrder = iota
	DayFirst
	MonthFirst
)

// dialect is how one file spells numbers and dates, as far as its first rows
// or the user have settled it.
type dialect struct {
	decimal      byte // '.', ',' or 0 when nothing shows which
	pointIsUsual bool // the delimiter is not that of a locale with decimal commas
	dateOrder    DateOrder
}

// learnDialect looks for cells that can be read in one way only, and lets
// them settle those that can be read in two.
func learnDialect(sample [][][]byte, l *Layout, options *Options) dialect {
	var marks [256]bool
	for _, row := range sample {
		for i, cell := range row {
			if role := l.columns[i].role; role == roleNumber || role == roleUnixTime {
				mantissa, _, _ := cutNumber(bytes.TrimSpace(cell))
				mark, _ := decimalMarkOf(mantissa)
				marks[mark] = true
			}
		}
	}
	d := dialect{pointIsUsual: (l.delimiter == ',' || l.delimiter == blanks) && !marks[',']}
	d.decimal = cmp.Or(options.Decimal, onlyOne(marks[:], byte('.'), ','))
	d.dateOrder = cmp.Or(options.DateOrder, d.learnDateOrder(sample, l))
	return d
}

// learnDateOrder goes by a date that exists in one order only, or that Unix time agrees with in one only.
func (d dialect) learnDateOrder(sample [][][]byte, l *Layout) DateOrder {
	stamps, unixTimes := l.columnOf(roleStamp), l.columnOf(roleUnixTime)
	if stamps < 0 {
		return AnyOrder
	}
	var settled [MonthFirst + 1]bool
	for _, row := range sample {
		if _, usual := parseSeconds(bytes.TrimSpace(row[stamps])); usual {
			continue
		}
		var fits [MonthFirst + 1]bool
		for d.dateOrder = DayFirst; d.dateOrder <= MonthFirst; d.dateOrder++ {
			s, err := d.parseStamp(row[stamps])
			if fits[d.dateOrder] = err == nil; err == nil && unixTimes >= 0 {
				if unix, err := d.parseUnixTime(row[unixTimes]); err == nil {
					_, fits[d.dateOrder] = zoneOffset(s.micros, unix)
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
