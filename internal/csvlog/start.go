package csvlog

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"gputrack/internal/otherlog"
	"gputrack/internal/spelling"
	"gputrack/internal/words"
)

// logStart is what the first text of a log tells.
type logStart struct {
	position
	dialect  spelling.Dialect
	rows     int // where in the text the rows begin
	lines    int // how many lines come before that
	fitting  int // how many lines have a cell for each column
	warnings []string
}

// A first row with both times to the microsecond has not been through a spreadsheet.
var untouchedRow = regexp.MustCompile(`^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{6},(?:[^,"]*,){7}\d{10}\.\d{6},`)

// startOf is readStart, which for thousands of the tracker's own logs would take longer than their rows.
func (r *Reader) startOf(text []byte, options *Options) (s logStart, err error) {
	header, rows := cutLine(text)
	first, rest := cutLine(rows)
	if options != &r.Options || options.Columns != nil || !bytes.HasPrefix(header, []byte(ColTimeStamp+",")) || !untouchedRow.Match(first) {
		return readStart(text, options)
	}
	if header := string(text[:len(text)-len(rows)]); header != r.lastHeader {
		if s, err = readStart(text[:len(text)-len(rest)], options); err != nil || s.fitting == 0 || !s.layout.Spans {
			return readStart(text, options)
		}
		r.lastHeader, r.lastStart = header, s
	}
	return r.lastStart, nil
}

// readStart finds the header, below any title, and learns how the rows are spelled.
func readStart(text []byte, options *Options) (s logStart, err error) {
	if len(bytes.Trim(text, " \t\r\n\x00")) == 0 {
		return s, ErrEmpty
	}
	given, err := givenHeader(options.Columns, text)
	if err != nil {
		return s, err
	}
	var h *header
	rowsAbove := false
	for rest := text; len(rest) > 0 && h == nil; {
		var line []byte
		line, rest = cutLine(rest)
		s.lines, s.rows = s.lines+1, len(text)-len(rest)
		if h = headerIn(bytes.Trim(line, "\x00"), given); h == nil && given != nil && !rowsAbove {
			h = given.over(line)
		}
		rowsAbove = rowsAbove || h == nil && looksLikeRow(line, given)
	}
	if h == nil || rowsAbove {
		// Rows above the header must be reported, not taken for a title.
		if s.lines, s.rows = 0, 0; given != nil {
			h = given
		} else if h == nil {
			return s, whyUnreadable(text)
		}
	}
	if s.layout, err = newLayout(h, options); err != nil {
		return s, fmt.Errorf("cannot be read: %w", err)
	}
	var sample sample
	for {
		sample = takeSample(text, s.rows, s.layout)
		s.fitting, s.afterHeader, s.dialect = len(sample.rows), true, sample.dialect(s.layout, options)
		if !s.dropUnreadableTimes(h, sample.rows) {
			break
		}
		s.layout, _ = newLayout(h, options)
	}
	if h.dated = !s.layout.Timed && sample.datesRounds(s.layout, options); h.dated {
		s.layout, _ = newLayout(h, options)
		s.date = noStamp
		if sample.dateAbove != nil {
			if s.date, err = s.dialect.Stamp(sample.dateAbove); err != nil {
				return s, fmt.Errorf("has the line %s, which %w", excerpt(sample.dateAbove), err)
			}
		}
	}
	s.warnOfColumns(h, sample.rows)
	if rowsAbove && given == nil {
		s.layout = nil
	}
	return s, nil
}

// looksLikeRow tells data from a title: it starts with a digit and has several cells.
func looksLikeRow(line []byte, given *header) bool {
	line = bytes.TrimLeft(line, ` "`)
	cells := bytes.FieldsFunc(line, func(r rune) bool {
		return r == ',' || r == ';' || r == '\t' || given != nil && r == rune(given.delimiter)
	})
	return len(cells) > 1 && isDigit(line[0]) && dateIn(line) == nil
}

func (s *logStart) warnOfColumns(h *header, sample [][][]byte) {
	l := s.layout
	if stamps := l.columnOf(roleStamp); stamps >= 0 && !l.hasUnix && len(sample) > 0 && bytes.Count(sample[0][stamps], []byte{':'}) == 1 {
		s.warnings = append(s.warnings, "has times without seconds, as after a spreadsheet; hours and energy are good to a minute, and processes that followed each other within one may be summed")
	}
	if names := h.retyped(); names != nil && h.given == nil && !(l.Timed && l.NamesGPU && l.HasPower() && (l.Has(GPUMemory) || l.Has(ProcessMemory))) {
		s.warnings = append(s.warnings, fmt.Sprintf("has columns that the reader does not know (%s); %s", words.List(names), adviseColumns(h.names())))
	}
}

func adviseColumns(names []string) string {
	if proposal := otherlog.ProposeColumns(names); proposal != "" {
		return "if memory is in MiB and power in W, try --columns " + proposal
	}
	return "--columns takes nvidia-smi's names for them, where memory is in MiB and power in W"
}

// notALog is an ErrNoHeader that says more.
type notALog struct{ error }

func (notALog) Is(target error) bool { return target == ErrNoHeader }

// whyUnreadable says what a text without a header is, and what would work.
func whyUnreadable(text []byte) error {
	lines := slices.DeleteFunc(bytes.Split(text, []byte{'\n'}), isBlank)
	if len(lines) == 0 {
		return ErrEmpty
	}
	names := ownHeader(lines)
	if otherlog.ProposeColumns(names) != "" {
		return notALog{fmt.Errorf("has a header that the reader does not understand; %s", adviseColumns(names))}
	}
	if what, found := otherlog.Recognise(text); found {
		return notALog{fmt.Errorf("is %s, which the reader does not take; %s", what, otherlog.Advice)}
	}
	if names != nil {
		return notALog{fmt.Errorf("has no header with a column of GPU memory in use, power or utilisation that the reader knows; %s", adviseColumns(names))}
	}
	return fmt.Errorf("%w (it begins %s); if it is a table, give --columns nvidia-smi's name for each column, or - to skip one; else %s",
		ErrNoHeader, excerpt(lines[0]), otherlog.Advice)
}

// ownHeader returns the first line of names that has a row of as many cells below it.
func ownHeader(lines [][]byte) []string {
	var cells splitter
	for i := 0; i+1 < len(lines); i++ {
		for _, delimiter := range []byte(",;\t") {
			row := cells.split(lines[i+1], delimiter)
			if count := len(row); count > 1 && slices.ContainsFunc(row, startsWithDigit) {
				if row = cells.split(lines[i], delimiter); len(row) == count && !slices.ContainsFunc(row, startsWithDigit) {
					return stringsOf(row)
				}
			}
		}
	}
	return nil
}

// dropUnreadableTimes gives up a time column in which no cell can be used, so
// that the statistics can still be had. An ambiguous one is left to stop the reading.
func (s *logStart) dropUnreadableTimes(h *header, sample [][][]byte) (dropped bool) {
	for i := range s.layout.columns {
		c := &s.layout.columns[i]
		// A lone "time" or "date" may be anything, and must not cost the log.
		lone := h.columns[i].role != c.role && s.layout.clock < 0
		if len(sample) == 0 || len(sample) == 1 && !lone || c.role != roleStamp && c.role != roleUnixTime || c.role == roleStamp && s.layout.hasUnix {
			continue
		}
		problem := func(row [][]byte) (err error) {
			if c.role == roleStamp {
				_, err = s.dialect.Stamp(row[i])
			} else if mantissa, exponent, _ := spelling.CutNumber(bytes.TrimSpace(row[i])); len(exponent) > 0 && len(mantissa) <= len("1.23456789") {
				err = errors.New("a spreadsheet has rounded")
			}
			return err
		}
		if slices.ContainsFunc(sample, func(row [][]byte) bool {
			err := problem(row)
			return err == nil || spelling.IsAmbiguous(err) && !(lone && len(row[i]) < len("1/2/26 0:00"))
		}) {
			continue
		}
		if dropped = true; h.columns[i].role == roleStamp && h.has(roleDate) && !h.has(roleClock) {
			h.columns[i].role = roleClock // the time of day may go by that name
			continue
		}
		s.warnings = append(s.warnings, fmt.Sprintf("%v; that column is not used", cellError(c, sample[0][i], problem(sample[0]))))
		if h.columns[i] = (column{}); s.layout.clock >= 0 {
			h.columns[s.layout.clock] = column{}
		}
	}
	return dropped
}
