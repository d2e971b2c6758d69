package foreign

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"gputrack/internal/csvlog"
	"gputrack/internal/reader/foreign/spelling"
)

// findStart finds the header in a log's first text, and learns how the rows are
// spelled. It also returns how many rows of that text fit the header.
func (g *guesser) findStart(text []byte) (start csvlog.Start, rows int, err error) {
	if len(bytes.Trim(text, " \t\r\n\x00")) == 0 {
		return start, 0, csvlog.ErrEmpty
	}
	if g.options.Columns != nil {
		g.given, err = g.givenHeader(text)
		if err != nil {
			return start, 0, err
		}
	}
	h, offset, rowsAbove := firstHeader(text, g.headerIn)
	switch {
	case g.given != nil && (h == nil || rowsAbove):
		h, offset = g.given, 0
	case h == nil:
		h, offset, rowsAbove = firstHeader(text, unknownHeaderIn)
	}
	if h == nil {
		return start, 0, csvlog.ErrNoHeader
	}
	start.Offset, start.AfterHeader = offset, true
	rows, err = g.learn(&start, h, text)
	g.first = h
	if rowsAbove && g.given == nil {
		// Rows above the header must be reported, not taken for a title. The parser comes upon the header in its place.
		start.Offset, start.Layout = 0, nil
	}
	start.Lines = bytes.Count(text[:start.Offset], []byte{'\n'})
	return start, rows, err
}

// firstHeader returns the first line of text that headerIn takes and where the next starts, or nil.
func firstHeader(text []byte, headerIn func([]byte) *header) (h *header, offset int, rowsAbove bool) {
	for line := range bytes.Lines(text) {
		offset += len(line)
		h = headerIn(bytes.Trim(line, "\r\n\x00"))
		if h != nil {
			break
		}
		// Unlike a title, a row starts with a number, and has several cells.
		hasCells := bytes.ContainsAny(line, ",;\t") || len(splitAligned(line)) > 2
		rowsAbove = rowsAbove || hasCells && startsWithDigit(bytes.TrimLeft(line, `"`)) && spelling.DateIn(line) == nil
	}
	return h, offset, rowsAbove
}

// learn settles the columns, the dialect and the source of the times from the rows
// of text. It completes start, and returns the number of those rows.
func (g *guesser) learn(start *csvlog.Start, h *header, text []byte) (rows int, err error) {
	warn := func(text string) { start.Warnings = append(start.Warnings, text) }
	s, err := g.sampleUnder(start, h, text)
	if err == nil && g.given == nil && !start.Layout.Spans && h.Kind == csvlog.GPULog && !h.isMonitor {
		err = h.adoptOwnWords(&s, warn)
	}
	isSettledByUser := g.options.GPUsPerRound == 1 || g.options.GPUsPerRound > 1 && !h.namesGPU()
	mayMixGPUs := h.Kind == csvlog.GPULog && !h.has("uuid") && !h.has("pid") && !isSettledByUser
	if err == nil && mayMixGPUs {
		err = h.checkTurns(&s)
	}
	if err != nil {
		return 0, err
	}
	for changed := true; changed; changed = g.reviseTimeColumn(h, &s, warn) {
		s, _ = g.sampleUnder(start, h, text) // It did not fail above.
	}
	stamps := s.cellsOf(csvlog.RoleStamp)
	if len(stamps) > 0 && bytes.Count(stamps[0], []byte{':'}) == 1 && !h.HasRole(csvlog.RoleUnixTime) {
		warn("has times without seconds, as after a spreadsheet, so hours and energy are good only to a minute; " +
			"processes that followed each other within a minute may be summed")
	}
	// Each node's nvidia-smi writes its header as it starts.
	hasTwoWriters := h.Text != "" && bytes.HasPrefix(text[start.Offset:], []byte(h.Text))
	if hasTwoWriters && start.Layout.HasPower() && !h.has("uuid") && !h.has("host") && g.options.GPUsPerRound != 1 {
		return len(s.rows), fmt.Errorf("begins with its header twice, %s", severalWriters)
	}
	// The sample may end before the last row's fragment.
	if s.fragments > 1 && s.fragments >= len(s.rows)-1 {
		return len(s.rows), errors.New("has lines that lack a row's first or last cells, as when a script writes those " +
			"only beside one GPU's readings; copy them to each line")
	}
	if !start.Layout.Timed && s.hasDateForEachRound(g.options.GPUsPerRound) {
		h.Dated = true
		start.Layout, _ = g.layoutOf(h)
		start.Offset, start.Date = s.beginning, csvlog.NoStamp
	}
	return len(s.rows), nil
}

// reviseTimeColumn deals with a time column in which no cell is a date and time. If there
// is no other way, it gives the column up, so that the statistics can still be had.
// It reports whether it has changed h.
func (g *guesser) reviseTimeColumn(h *header, s *sample, warn func(string)) bool {
	column := s.layout.ColumnOf(csvlog.RoleUnixTime)
	if column < 0 {
		column = s.layout.ColumnOf(csvlog.RoleStamp)
	}
	cells := s.column(column)
	if len(cells) == 0 {
		return false
	}
	c, clock := &s.layout.Columns[column], s.layout.ColumnOf(csvlog.RoleClock)
	// A lone "time" or "date" may be anything, and must not cost the log.
	isLone := h.Columns[column].Role != c.Role && clock < 0
	isUsable := func(cell []byte) bool {
		// An ambiguous time is left to stop the reading, with a message that names the flag.
		_, err := g.dialect.Stamp(cell)
		mayBeElapsed := isLone && len(cell) < len("1/2/26 0:00")
		return err == nil || spelling.IsAmbiguous(err) && !mayBeElapsed
	}
	switch {
	case slices.ContainsFunc(cells, isUsable), len(cells) == 1 && !isLone: // One bad row says nothing about its column.
		return false
	case h.Columns[column].Role == csvlog.RoleStamp && h.HasRole(csvlog.RoleDate) && !h.HasRole(csvlog.RoleClock):
		h.Columns[column].Role = csvlog.RoleClock // Beside a date, "timestamp" may be the time of day.
	case bytes.Count(cells[0], []byte{':'}) == 2 && isTime(cells[0]):
		g.dialect.Undated = true
		warn("has times without a date, so its first day is shown as " + spelling.FirstDay)
		return false
	default:
		_, err := g.dialect.Stamp(cells[0])
		warn(csvlog.CellError(c, cells[0], err).Error() + "; that column is not used")
		h.Columns[column] = csvlog.Column{}
		if clock >= 0 {
			h.Columns[clock] = csvlog.Column{}
		}
	}
	return true
}

// sample is the first rows of a log, cut into cells. If the rows have no time,
// it also has the date lines among them, which a loop prints with date(1).
type sample struct {
	layout    *csvlog.Layout
	rows      [][][]byte
	cells     int // The last line of numbers has so many.
	fragments int // So many lines lack only a row's first or last cells.
	dates     [][]byte
	beginning int   // This is where the last date above the header stands, or else the first row.
	rounds    []int // These are the first rows below each date.
}

// sampleUnder gives start the layout of h, and learns from the rows how they are written.
func (g *guesser) sampleUnder(start *csvlog.Start, h *header, text []byte) (s sample, err error) {
	start.Layout, err = g.layoutOf(h)
	if err != nil {
		return s, err
	}
	l := start.Layout
	// Semicolons and tabs are what a spreadsheet uses where the comma is decimal.
	hasPoints := h.Delimiter == ',' || h.Delimiter == csvlog.Blanks
	g.dialect = spelling.Dialect{Decimal: g.options.Decimal, DateOrder: g.options.DateOrder, PointIsUsual: hasPoints}
	s = g.takeSample(text, start.Offset, l)
	// The rarer ways to cut a line could make rows of damaged lines, so a log must show that it needs them.
	// Where only the first GPU's line has a stamp, at least half of the lines have none.
	if lines := bytes.Count(text[start.Offset:], []byte{'\n'}); len(s.column(0)) <= lines*2/3 {
		g.dialect.CommaInStamp = l.Delimiter == ',' && len(s.rows) <= lines/3
		g.dialect.StampsFirstGPU = l.ColumnOf(csvlog.RoleStamp) == 0 && !l.HasRole(csvlog.RoleUnixTime)
		s = g.takeSample(text, start.Offset, l)
		stamped := len(s.column(0))
		g.dialect.StampsFirstGPU = g.dialect.StampsFirstGPU && stamped > 0 && stamped <= len(s.rows)*2/3
	}
	unixTimes := s.cellsOf(csvlog.RoleUnixTime)
	stamps := append(s.cellsOf(csvlog.RoleStamp), s.dates...)
	numbers := slices.Clone(unixTimes)
	for i, c := range l.Columns {
		if c.Role == csvlog.RoleNumber {
			numbers = append(numbers, s.column(i)...)
		}
	}
	g.dialect.Learn(numbers, stamps, unixTimes)
	return s, nil
}

// takeSample is told where in text the rows begin.
func (g *guesser) takeSample(text []byte, offset int, l *csvlog.Layout) sample {
	s := sample{layout: l, beginning: offset}
	var above [][]byte
	end := 0
	for line := range bytes.Lines(text) {
		end += len(line)
		if date := spelling.DateIn(bytes.TrimSpace(line)); date != nil && !l.Timed {
			s.dates = append(s.dates, date)
			s.rounds = append(s.rounds, len(s.rows))
			if end <= offset {
				s.beginning = end - len(line)
			}
			continue
		}
		// Each row gets a cutter of its own, whose storage it keeps. A line of a box table is no row.
		row := new(rowCutter).cut(bytes.TrimRight(line, "\r\n"), l, &g.dialect)
		if end > offset && slices.ContainsFunc(row, startsWithDigit) && !bytes.HasPrefix(line, []byte("| ")) {
			s.cells = len(row)
			if s.isShifted(row) || len(above) == len(l.Columns) && isFragmentOf(row, above) {
				s.fragments++
			} else if len(row) == len(l.Columns) {
				s.rows = append(s.rows, row)
			}
		}
		above = row
	}
	return s
}

// isShifted reports whether a line lacked the stamp, and a spreadsheet has filled it up with an empty cell.
func (s *sample) isShifted(line [][]byte) bool {
	at := s.layout.ColumnOf(csvlog.RoleStamp)
	isFilledUp := at >= 0 && len(line) == len(s.layout.Columns) && slices.ContainsFunc(line, csvlog.IsBlank)
	return isFilledUp && len(s.rows) > 0 && !csvlog.IsBlank(line[at]) && !isTime(line[at]) && isTime(s.rows[0][at])
}

// isFragmentOf reports whether a line has just the first or last cells of a row:
// text for its text, and numbers with its units.
func isFragmentOf(line, row [][]byte) bool {
	unit := func(cell []byte) string { return string(bytes.Trim(cell, " .0123456789")) }
	isAlike := func(a, b []byte) bool { return unit(a) == unit(b) || !startsWithDigit(a) && !startsWithDigit(b) }
	fitsAt := func(start int) bool { return slices.EqualFunc(line, row[start:][:len(line)], isAlike) }
	return len(line) > 1 && len(line) < len(row) && (fitsAt(0) || fitsAt(len(row)-len(line)))
}

func (s *sample) cellsOf(role csvlog.Role) [][]byte { return s.column(s.layout.ColumnOf(role)) }

// column returns the cells of one column that are not empty, without blanks around them.
func (s *sample) column(i int) (cells [][]byte) {
	for _, row := range s.rows {
		if i >= 0 && i < len(row) && !csvlog.IsBlank(row[i]) {
			cells = append(cells, bytes.TrimSpace(row[i]))
		}
	}
	return cells
}

// usualGPUsPerNode is the most that one round has, unless the user says otherwise.
const usualGPUsPerNode = 16

// hasDateForEachRound reports whether each date is that of one round. A date at
// the start of a whole run must not become the time of all its rows.
func (s *sample) hasDateForEachRound(gpusPerRound int) bool {
	bounds := slices.Compact(append(s.rounds, len(s.rows)))
	for i := 1; i < len(bounds); i++ {
		round := s.rows[bounds[i-1]:bounds[i]]
		// Rows that name no GPU may look alike and still be one round.
		mayRepeat := !s.layout.NamesGPU && len(round) <= max(gpusPerRound, usualGPUsPerNode)
		repeatsFirst := func(row [][]byte) bool { return sameSubject(s.layout.Columns, round[0], row) }
		if !mayRepeat && slices.ContainsFunc(round[1:], repeatsFirst) {
			return false
		}
	}
	return len(bounds) > 2
}
