package csvlog

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"fmt"
	"regexp"
	"slices"

	"gputrack/internal/words"
)

// splitter cuts lines into cells, which are valid until its next call.
type splitter struct {
	cells  [][]byte
	stamp  []byte
	buffer *bufio.Reader // reused, or each quoted line would allocate one
}

func (s *splitter) split(line []byte, delimiter byte) [][]byte {
	s.cells = s.cells[:0]
	switch {
	case delimiter == blanks:
		for cell := range bytes.FieldsSeq(line) {
			s.cells = append(s.cells, cell)
		}
	case bytes.IndexByte(line, '"') < 0:
		for cell := range bytes.SplitSeq(line, []byte{delimiter}) {
			s.cells = append(s.cells, cell)
		}
	default:
		// Lazily, because nvidia-smi does not escape a quote in a process's name.
		return s.splitQuoted(line, delimiter, true)
	}
	return s.cells
}

// splitQuoted returns no cells if text is not a CSV record.
func (s *splitter) splitQuoted(text []byte, delimiter byte, lazy bool) [][]byte {
	if s.buffer == nil {
		s.buffer = bufio.NewReader(nil)
	}
	s.buffer.Reset(bytes.NewReader(text))
	r := csv.NewReader(s.buffer)
	r.Comma, r.LazyQuotes, r.TrimLeadingSpace = rune(delimiter), lazy, delimiter != '\t'
	s.cells = s.cells[:0]
	if record, err := r.Read(); err == nil {
		for _, cell := range record {
			s.cells = append(s.cells, []byte(cell))
		}
	}
	return s.cells
}

// cutLine returns the first line of text without its line end, and the rest.
func cutLine(text []byte) (line, rest []byte) {
	line, rest, _ = bytes.Cut(text, []byte{'\n'})
	return bytes.TrimRight(line, "\r"), rest
}

// cut returns a cell for each column. A time of day is joined to its date.
func (l *Layout) cut(line []byte, s *splitter) ([][]byte, error) {
	cells := trimCells(s.split(line, l.delimiter), len(l.columns))
	if len(cells) > len(l.columns) && !l.Spans {
		cells = l.rejoin(cells)
	}
	if len(cells) != len(l.columns) {
		return nil, cellCountError{len(cells), len(l.columns)}
	}
	if l.clock >= 0 {
		date := l.columnOf(roleStamp)
		s.stamp = joinDateAndClock(s.stamp[:0], bytes.TrimSpace(cells[date]), bytes.TrimSpace(cells[l.clock]))
		cells[date] = s.stamp
	}
	return cells, nil
}

// trimCells drops the empty cells that a spreadsheet adds after the last column.
func trimCells(cells [][]byte, columns int) [][]byte {
	for len(cells) > columns && len(bytes.TrimSpace(cells[len(cells)-1])) == 0 {
		cells = cells[:len(cells)-1]
	}
	return cells
}

type cellCountError struct{ cells, columns int }

func (e cellCountError) Error() string {
	return fmt.Sprintf("has %s where the header has %d", words.Count(e.cells, "cell"), e.columns)
}

// partOfARow tells a row that another writer has torn from a command line with commas.
var partOfARow = regexp.MustCompile(`\d{4}[/-]\d\d[/-]\d\d \d\d:|, GPU-|\d MiB|, \d+, `)

// rejoin gives the cells that are too many back to the text that had the
// delimiter in it, since nvidia-smi quotes nothing.
func (l *Layout) rejoin(cells [][]byte) [][]byte {
	join := func(at, extra int) {
		cells = slices.Replace(cells, at, at+extra+1, bytes.Join(cells[at:at+extra+1], []byte{l.delimiter}))
	}
	// Its own commas have a space after them, so one without is inside a cell.
	spaced := func(cell []byte) bool { return bytes.HasPrefix(cell, []byte{' '}) }
	if l.delimiter == ',' && spaced(cells[len(cells)-1]) {
		for i := 1; i < len(l.columns) && len(cells) > len(l.columns); i++ {
			for c := &l.columns[i]; c.isText() && len(cells) > len(l.columns) && spaced(cells[i]) && !spaced(cells[i+1]); {
				join(i, 1)
			}
		}
	}
	if name := slices.IndexFunc(l.columns, func(c column) bool { return c.label == labelProcess }); name >= 0 {
		extra := len(cells) - len(l.columns)
		if !partOfARow.Match(bytes.Join(cells[name:name+extra+1], []byte{l.delimiter})) {
			join(name, extra)
		}
	}
	return cells
}

// joinDateAndClock spells dmon's 20191221 in the usual way, which is quick to read.
func joinDateAndClock(cell, date, clock []byte) []byte {
	if len(date) == 8 && isDigit(date[2]) && isDigit(date[4]) && isDigit(date[5]) {
		cell = append(cell, date[0], date[1], date[2], date[3], '-', date[4], date[5], '-', date[6], date[7])
	} else {
		cell = append(cell, date...)
	}
	return append(append(cell, ' '), clock...)
}

func startsWithDigit(cell []byte) bool {
	cell = bytes.TrimSpace(cell)
	return len(cell) > 0 && isDigit(cell[0])
}

func stringsOf(cells [][]byte) (texts []string) {
	for _, cell := range cells {
		texts = append(texts, string(cell))
	}
	return texts
}
