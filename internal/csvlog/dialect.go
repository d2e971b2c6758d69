package csvlog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"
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

// ErrNoHeader is matched by the error for a file that is no log, or one whose columns have no names.
var ErrNoHeader = errors.New("has no header line with a column that the reader knows")

// opening is what the start of a log tells.
type opening struct {
	layout  *Layout
	dialect dialect
	rows    int // where in the text the rows begin
	lines   int // how many lines come before that
}

// openLog finds the header in the first text of a log, below any title.
func openLog(text []byte, options *Options) (opening, error) {
	var o opening
	var h *header
	firstRow := 0 // the first line above the header that looks like data
	for rest := text; len(rest) > 0 && h == nil; {
		var line []byte
		line, rest = cutLine(rest)
		o.lines, o.rows = o.lines+1, len(text)-len(rest)
		if h = findHeader(bytes.Trim(line, "\x00")); h != nil && !h.measures() {
			h = nil
		}
		if h == nil && firstRow == 0 && looksLikeRow(line) {
			firstRow = o.lines
		}
	}
	switch {
	case options.Columns != nil && (h == nil || firstRow > 0):
		var err error
		if h, err = headerFromNames(options.Columns, text); err != nil {
			return o, err
		}
		o.lines, o.rows = 0, 0
	case h == nil && len(bytes.Trim(text, " \t\r\n\x00")) == 0:
		return o, ErrEmpty
	case h == nil:
		return o, fmt.Errorf("%w; if nvidia-smi wrote it with noheader, give --columns the list that --query-gpu was given", ErrNoHeader)
	case firstRow > 0:
		// Rows above the header must be reported, not taken for a title.
		o.lines, o.rows = 0, 0
	}
	var err error
	if o.layout, err = newLayout(h, options); err != nil {
		return o, fmt.Errorf("cannot be read: %w", err)
	}
	o.dialect = learnDialect(text[o.rows:], o.layout, options)
	if firstRow > 0 && options.Columns == nil {
		o.layout = nil
	}
	return o, nil
}

// looksLikeRow tells data from a title: it starts with a digit and has several cells.
func looksLikeRow(line []byte) bool {
	line = bytes.TrimLeft(line, ` "`)
	cells := bytes.FieldsFunc(line, func(r rune) bool { return r == ',' || r == ';' || r == '\t' })
	return len(cells) > 1 && isDigit(line[0])
}

// headerFromNames stands in for the header that nvidia-smi's noheader left out.
func headerFromNames(names []string, text []byte) (*header, error) {
	h := findHeader([]byte(strings.Join(names, ",")))
	if h == nil || !h.measures() {
		return nil, errors.New("cannot be read: --columns names nothing that the reader knows, such as memory.used or power.draw")
	}
	var cells splitter
	line, _ := cutLine(bytes.TrimLeft(text, "\r\n"))
	for _, delimiter := range []byte(";\t,") {
		if len(names) > 1 && len(cells.split(line, delimiter)) == len(names) {
			h.delimiter = delimiter
			break
		}
	}
	return h, nil
}

// learnDialect looks for cells that can be read in one way only, and lets
// them settle those that can be read in two.
func learnDialect(text []byte, l *Layout, options *Options) dialect {
	var cells splitter
	var marks [256]bool
	var orders [MonthFirst + 1]bool
	for len(text) > 0 {
		var line []byte
		line, text = cutLine(text)
		row := cells.split(line, l.delimiter)
		if len(row) != len(l.columns) {
			continue
		}
		for i, cell := range row {
			switch cell = bytes.TrimSpace(cell); l.columns[i].role {
			case roleNumber, roleUnixTime:
				mantissa, _, _ := cutNumber(cell)
				mark, _ := decimalMarkOf(mantissa)
				marks[mark] = true
			case roleStamp:
				if _, usual := parseSeconds(cell); !usual {
					date, _, _ := bytes.Cut(cell, []byte{' '})
					if m := numericDate.FindStringSubmatch(string(date)); m != nil {
						orders[dateOrderOf(m)] = true
					}
				}
			}
		}
	}
	d := dialect{pointIsUsual: (l.delimiter == ',' || l.delimiter == blanks) && !marks[',']}
	d.decimal = cmp.Or(options.Decimal, onlyOne(marks[:], byte('.'), ','))
	d.dateOrder = cmp.Or(options.DateOrder, onlyOne(orders[:], DayFirst, MonthFirst))
	return d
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
