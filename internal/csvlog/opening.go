package csvlog

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gputrack/internal/words"
)

// opening is what the start of a log tells.
type opening struct {
	layout   *Layout
	dialect  dialect
	rows     int // where in the text the rows begin
	lines    int // how many lines come before that
	warnings []string
}

// openLog finds the header in the first text of a log, below any title.
func openLog(text []byte, options *Options) (o opening, err error) {
	var h *header
	rowsAbove := false
	for rest := text; len(rest) > 0 && h == nil; {
		var line []byte
		line, rest = cutLine(rest)
		o.lines, o.rows = o.lines+1, len(text)-len(rest)
		if h = findHeader(bytes.Trim(line, "\x00")); h != nil && !h.measures() {
			h = nil
		}
		rowsAbove = rowsAbove || h == nil && looksLikeRow(line)
	}
	if h == nil || rowsAbove {
		// Rows above the header must be reported, not taken for a title.
		o.lines, o.rows = 0, 0
	}
	switch content := bytes.Trim(text, " \t\r\n\x00"); {
	case len(content) == 0:
		return o, ErrEmpty
	case options.Columns != nil:
		if h, err = headerFromNames(options.Columns, h, rowsAbove, content); err != nil {
			return o, err
		}
	case h == nil:
		first, _ := cutLine(content)
		return o, fmt.Errorf("%w (it begins %s); if it is nvidia-smi's, give --columns the list that --query-gpu was given", ErrNoHeader, excerpt(first))
	}
	if o.layout, err = newLayout(h, options); err != nil {
		return o, fmt.Errorf("cannot be read: %w", err)
	}
	sample := sampleRows(text[o.rows:], o.layout)
	o.dialect = learnDialect(sample, o.layout, options)
	if o.dropUnreadableTimes(h, sample) {
		o.layout, err = newLayout(h, options)
	}
	l := o.layout
	if stamps := l.columnOf(roleStamp); stamps >= 0 && !l.hasUnix && len(sample) > 0 && bytes.Count(sample[0][stamps], []byte{':'}) == 1 {
		o.warnings = append(o.warnings, "has times without seconds, as after a spreadsheet; hours and energy are good to a minute, and processes that followed each other within one may be summed")
	}
	if names := h.retyped(); names != nil && !(l.Timed && l.HasPower() && (l.Has(GPUMemory) || l.Has(ProcessMemory))) {
		o.warnings = append(o.warnings, fmt.Sprintf(
			"has columns that the reader does not know (%s); if they are nvidia-smi's under other names, give --columns its query", words.List(names)))
	}
	if rowsAbove && options.Columns == nil {
		o.layout = nil
	}
	return o, err
}

// looksLikeRow tells data from a title: it starts with a digit and has several cells.
func looksLikeRow(line []byte) bool {
	line = bytes.TrimLeft(line, ` "`)
	cells := bytes.FieldsFunc(line, func(r rune) bool { return r == ',' || r == ';' || r == '\t' })
	return len(cells) > 1 && isDigit(line[0])
}

// headerFromNames stands in for a header that nvidia-smi's noheader left out,
// or that someone wrote in their own words. A header that says as much is kept.
func headerFromNames(names []string, found *header, rowsAbove bool, text []byte) (*header, error) {
	h := findHeader([]byte(strings.Join(names, ",")))
	switch {
	case h == nil || !h.measures():
		return nil, errors.New("cannot be read: --columns names nothing that the reader knows, such as memory.used or power.draw")
	case found != nil && !rowsAbove && (len(found.columns) != len(names) || found.known >= h.known && found.retyped() == nil):
		return found, nil
	case found != nil && !rowsAbove:
		h.text, h.delimiter = found.text, found.delimiter
		return h, nil
	}
	var cells splitter
	line, _ := cutLine(text)
	for _, delimiter := range []byte(";\t,") {
		if len(names) > 1 && len(cells.split(line, delimiter)) == len(names) {
			h.delimiter = delimiter
			break
		}
	}
	return h, nil
}

// sampleRows cuts up the lines of text that have a cell for each column.
func sampleRows(text []byte, l *Layout) (rows [][][]byte) {
	var cells splitter
	for len(text) > 0 {
		var line []byte
		line, text = cutLine(text)
		if row := cells.split(line, l.delimiter); len(row) == len(l.columns) && bytes.ContainsAny(line, "0123456789") {
			rows = append(rows, slices.Clone(row))
		}
	}
	return rows
}

// dropUnreadableTimes gives up a time column in which no cell can be used, so
// that the statistics can still be had. An ambiguous one is left to stop the reading.
func (o *opening) dropUnreadableTimes(h *header, sample [][][]byte) (dropped bool) {
	for i := range h.columns {
		c := &h.columns[i]
		if len(sample) < 2 || c.role != roleStamp && c.role != roleUnixTime || c.role == roleStamp && o.layout.hasUnix {
			continue
		}
		problem := func(row [][]byte) (err error) {
			if c.role == roleStamp {
				_, err = o.dialect.parseStamp(row[i])
			} else if mantissa, exponent, _ := cutNumber(bytes.TrimSpace(row[i])); len(exponent) > 0 && len(mantissa) <= len("1.23456789") {
				err = errors.New("a spreadsheet has rounded")
			}
			return err
		}
		if !slices.ContainsFunc(sample, func(row [][]byte) bool { err := problem(row); return err == nil || errors.As(err, new(ambiguityError)) }) {
			o.warnings = append(o.warnings, fmt.Sprintf("%v; that column is not used", cellError(c, sample[0][i], problem(sample[0]))))
			*c, dropped = column{}, true
		}
	}
	return dropped
}
