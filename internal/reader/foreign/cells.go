package foreign

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gputrack/internal/csvlog"
	"gputrack/internal/reader/foreign/spelling"
)

// rowCutter cuts lines into the cells of a row, which are valid until its next call.
type rowCutter struct {
	splitter csvlog.Splitter
	stamp    []byte // This is a date and a time of day, joined.
}

// cut returns a cell for each column if it can, and else all that the line has.
func (c *rowCutter) cut(line []byte, l *csvlog.Layout, dialect *spelling.Dialect) [][]byte {
	columns := len(l.Columns)
	cells := c.splitter.Split(line, l.Delimiter)
	// A spreadsheet adds empty cells after the last column.
	for len(cells) > columns && len(bytes.TrimSpace(cells[len(cells)-1])) == 0 {
		cells = cells[:len(cells)-1]
	}
	if len(cells) > columns && l.Delimiter == csvlog.Blanks && len(splitAligned(line)) == columns {
		cells = splitAligned(line)
	}
	date, clock := l.ColumnOf(csvlog.RoleStamp), l.ColumnOf(csvlog.RoleClock)
	// The delimiter may cut a stamp in two, before its fraction or before its time of day.
	switch isLong := len(cells) > columns && date >= 0; {
	case isLong && dialect.CommaInStamp && fraction().Match(cells[date+1]):
		cells = slices.Replace(cells, date, date+2, fmt.Appendf(nil, "%s.%s", cells[date], bytes.TrimSpace(cells[date+1])))
	case isLong && l.Delimiter == csvlog.Blanks && clock < 0 && spelling.HasClock(cells[date+1]):
		cells = slices.Replace(cells, date, date+2, bytes.Join(cells[date:date+2], []byte{' '}))
	}
	if len(cells) > columns && !l.Spans {
		cells = rejoin(cells, l)
	}
	isOneShort := len(cells) == columns-1 || len(cells) == columns && csvlog.IsBlank(cells[columns-1])
	if dialect.StampsFirstGPU && isOneShort && !csvlog.IsBlank(cells[0]) && !isTime(cells[0]) {
		cells = slices.Insert(cells[:columns-1], 0, nil)
	}
	if clock >= 0 && len(cells) == columns {
		day := bytes.TrimSpace(cells[date])
		c.stamp = append(append(append(c.stamp[:0], day...), ' '), bytes.TrimSpace(cells[clock])...)
		// dmon's 20191221 is quicker to read as 2019-12-21.
		if len(day) == len("20191221") && len(bytes.Trim(day, "0123456789")) == 0 {
			c.stamp = slices.Insert(slices.Insert(c.stamp, len("201912"), '-'), len("2019"), '-')
		}
		cells[date] = c.stamp
	}
	return cells
}

// fraction matches what follows the comma in a time of date -Ins, or of Python's logging.
var fraction = lazy(`^ ?(\d{3}){1,3}(Z|[+-]\d\d:?\d\d)?$`)

// splitAligned cuts a line of "column -t", whose cells may have single blanks in them.
func splitAligned(line []byte) [][]byte {
	return slices.DeleteFunc(bytes.Split(line, []byte("  ")), csvlog.IsBlank)
}

// partOfARow tells a row that another writer has torn from a command line with commas.
var partOfARow = lazy(`\d{4}[/-]\d\d[/-]\d\d \d\d:|, GPU-|\d MiB|, \d+, `)

// rejoin gives the cells that are too many back to the text that had the
// delimiter in it, since nvidia-smi quotes nothing. Its own commas have a space
// after them, so in "0, GRID A,B, 5 W" the second comma is inside a cell. Any
// cells that are still too many go to the process's name.
func rejoin(cells [][]byte, l *csvlog.Layout) [][]byte {
	columns := len(l.Columns)
	spaced := func(i int) bool { return bytes.HasPrefix(cells[i], []byte{' '}) }
	if l.Delimiter == ',' && spaced(len(cells)-1) {
		for i := 1; i < columns && i+1 < len(cells); {
			c := &l.Columns[i]
			isFreeText := c.Role == csvlog.RoleIgnored || c.Label == csvlog.LabelModel || c.Label == csvlog.LabelProcess
			if isFreeText && spaced(i) && !spaced(i+1) {
				cells = slices.Replace(cells, i, i+2, bytes.Join(cells[i:i+2], []byte{','}))
			} else {
				i++
			}
		}
	}
	if first := processColumn(l.Columns); first >= 0 && len(cells) > columns {
		end := first + 1 + len(cells) - columns
		name := bytes.Join(cells[first:end], []byte{l.Delimiter})
		if !partOfARow().Match(name) {
			cells = slices.Replace(cells, first, end, name)
		}
	}
	return cells
}

// processColumn returns the place of the process's name, or -1.
func processColumn(columns []csvlog.Column) int {
	return slices.IndexFunc(columns, func(c csvlog.Column) bool { return c.Label == csvlog.LabelProcess })
}

func startsWithDigit(cell []byte) bool {
	cell = bytes.TrimSpace(cell)
	return len(cell) > 0 && csvlog.IsDigit(cell[0])
}

// isTime reports whether a cell is a time of day, with or without a date, or a Unix time.
func isTime(cell []byte) bool {
	_, err := (&spelling.Dialect{Undated: true}).Stamp(cell)
	return err == nil || spelling.IsAmbiguous(err)
}

// hasNumberWord reports whether a number stands by itself in a line, as in no header: "gpu0" and "fp16" have none.
func hasNumberWord(line []byte) bool {
	for i, b := range line {
		if csvlog.IsDigit(b) && (i == 0 || strings.IndexByte(" \t,;\"=[", line[i-1]) >= 0) {
			return true
		}
	}
	return false
}

// errMayBeCut is a csvlog.ErrCut that may be a false alarm.
var errMayBeCut = fmt.Errorf("%w; if it is whole, end it with a line break", csvlog.ErrCut)

// looksCut judges a row that no line break follows. Either an editor left the
// break out, or the writer was killed. Once the cells are counted, only the last
// can be incomplete, so it is compared with the same GPU's earlier ones. What
// follows its leading digits must be as long as in one of those. If it has only
// digits, and fewer than the latest, it must not have fallen to under a third.
//
//	earlier    last     cut?
//	160.00 W   60.00 W  no
//	60.00 W    60.00    yes
//	50.25      60.1     yes
//	2100       950      no
//	2100       210      yes
//	GPU-abcd   GPU-ab   yes
func (p *lineParser) looksCut(line csvlog.Line) bool {
	l := p.Layout
	row := new(rowCutter).cut(line.Text, l, &p.dialect)
	if len(row) != len(l.Columns) {
		return false // The row's own error will say so.
	}
	c, cell := &l.Columns[len(row)-1], bytes.TrimSpace(row[len(row)-1])
	isHarmless := c.Role == csvlog.RoleIgnored || c.Role == csvlog.RoleLabel && !c.Identifies()
	// A part of such a word is an error anyway.
	isWord := len(cell) > 0 && (c.Role == csvlog.RoleThrottleFlag || p.dialect.IsMissing(cell))
	earlier := p.earlierLastCells(row, line.Before)
	if isHarmless || isWord || len(earlier) == 0 {
		return false
	}
	tail := func(cell []byte) int { return len(bytes.TrimLeft(cell, "0123456789")) }
	if latest := earlier[len(earlier)-1]; tail(cell) == 0 && len(cell) < len(latest) {
		return c.Role != csvlog.RoleNumber || hasLostDigits(cell, latest)
	}
	return !slices.ContainsFunc(earlier, func(e []byte) bool { return tail(e) <= tail(cell) })
}

// hasLostDigits judges digits that are shorter than the reading before. A lost digit
// divides by ten, so they are likelier cut than true once they have fallen by
// more than the root of ten. No longer number starts with 0.
func hasLostDigits(digits, previous []byte) bool {
	now, err := strconv.Atoi(string(digits))
	before, beforeErr := strconv.Atoi(string(previous))
	// All of the cell may be gone, or its unit or decimals.
	lostMore := err != nil || beforeErr != nil
	return lostMore || now > 0 && float64(now)*math.Sqrt(10) < float64(before)
}

// earlierLastCells returns the last cells of the latest rows in text that are
// of the same GPU and process as row. If there are none, any rows will do.
func (p *lineParser) earlierLastCells(row [][]byte, text []byte) [][]byte {
	const mostBytes = 16 << 10
	s, last := p.takeSample(text[max(0, len(text)-mostBytes):], 0, p.Layout), len(row)-1
	// The last cell may be a name that was cut.
	isOther := func(other [][]byte) bool { return !sameSubject(p.Layout.Columns[:last], row, other) }
	if own := slices.DeleteFunc(slices.Clone(s.rows), isOther); len(own) > 0 {
		s.rows = own
	}
	return slices.DeleteFunc(s.column(last), p.dialect.IsMissing)
}
