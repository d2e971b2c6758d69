package csvlog

import (
	"bufio"
	"bytes"
	"encoding/csv"
)

// splitter cuts lines into cells, which are valid until its next call.
type splitter struct {
	cells  [][]byte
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
