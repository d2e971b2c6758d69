package foreign

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gputrack/internal/csvlog"
	"gputrack/internal/reader/foreign/spelling"
	"gputrack/internal/words"
)

// lineParser is the csvlog.Fallback. It finds out what a line is that csvlog
// could not read: a row in another spelling, a header, a date, a comment, the
// driver's message, or damage.
type lineParser struct {
	*csvlog.Parser
	*guesser
	cutter rowCutter
	// noHeader has the verdicts of isNoHeader, by a line's text without its digits and the table's width.
	noHeader map[string]bool
}

// ParseLine returns how many of the following lines it has used up too.
func (p *lineParser) ParseLine(line csvlog.Line) (further int) {
	if !p.ListsNextSkip() && p.isOutput(line) {
		p.Skip(errOutput)
		return 0
	}
	if row, further := p.joinQuotedLines(line); row != nil {
		p.parsePiece(csvlog.Line{Text: row})
		return further
	}
	// After a crash, NULs stand where writes were lost, and a later run may follow them.
	for bytes.IndexByte(line.Text, 0) >= 0 {
		piece, after, _ := bytes.Cut(line.Text, []byte{0})
		p.parsePiece(csvlog.Line{Text: piece, Before: line.Before, Unterminated: true})
		line.Text = bytes.TrimLeft(after, "\x00")
	}
	p.parsePiece(line)
	return 0
}

var errOutput = errors.New("is text, not a row")

// isOutput is a quick test for the usual lines of a program's own output, of which a log can
// have more than rows. It never holds for a line that parsePiece would do more with than skip it.
func (p *lineParser) isOutput(line csvlog.Line) bool {
	text, l := bytes.TrimSpace(line.Text), p.Layout
	if l == nil || line.Unterminated || len(text) == 0 {
		return false
	}
	// Comments, quotes, empty cells and NULs need the closer look.
	isPlain := strings.IndexByte(`#",;`, text[0]) < 0 && bytes.IndexByte(text, 0) < 0
	end := bytes.IndexByte(text, l.Delimiter)
	// Most rows begin with their time or index, and so with a digit unless the time is spelled out.
	needsNumber := l.Columns[0].Role == csvlog.RoleStamp && !p.dialect.StampsFirstGPU || isIndex(l.Columns[0])
	// A row may lack its stamp, go on after a line break in quotes, or be cut by the next run's header.
	hasCells := end >= 0 && (bytes.Count(text, []byte{l.Delimiter}) >= len(l.Columns)-2 ||
		bytes.IndexByte(text, '"') >= 0 || bytes.Contains(text, []byte("stamp")))
	mayBeRow := len(l.Columns) < 3 || hasCells && (!needsNumber || csvlog.IsDigit(text[0]) || spelling.HasClock(text[:end]))
	// Names are short, and have no numbers between them.
	isProse := hasNumberWord(text) || bytes.Count(text[:max(0, end)], []byte{' '}) > 2
	isText := isPlain && !mayBeRow && !spelling.SaysLost(text) && spelling.DateIn(text) == nil
	return isText && string(text) != l.Text && (isProse || p.isNoHeader(text))
}

// isNoHeader takes a line's names apart only once, since that costs as much as a hundred rows.
func (p *lineParser) isNoHeader(text []byte) bool {
	key := slices.DeleteFunc(append(make([]byte, 0, 128), text...), csvlog.IsDigit)
	key = strconv.AppendInt(key, int64(len(p.Layout.Columns)), 10)
	if _, known := p.noHeader[string(key)]; !known && len(p.noHeader) < 1000 {
		p.noHeader[string(key)] = !bytes.ContainsAny(text, ",;\t_") || p.headerIn(text) == nil && p.unreadableHeaderIn(text) == nil
	}
	return p.noHeader[string(key)]
}

// joinQuotedLines returns a row that has line breaks in a quoted cell, or nil. A
// stray quote must not swallow the rows after it, so the result must be a whole row.
func (p *lineParser) joinQuotedLines(line csvlog.Line) (row []byte, further int) {
	const mostLines = 20
	inQuotes := func(text []byte) bool { return bytes.Count(text, []byte{'"'})%2 == 1 }
	row = line.Text
	for rest := line.After; inQuotes(row) && further < mostLines; further++ {
		var next []byte
		next, rest = csvlog.CutLine(rest)
		row = slices.Concat(row, []byte{'\n'}, next)
	}
	mayBeRow := further > 0 && p.Layout != nil && p.Layout.Delimiter != csvlog.Blanks
	if !mayBeRow || len(p.cutter.splitter.SplitStrictly(row, p.Layout.Delimiter)) != len(p.Layout.Columns) {
		return nil, 0
	}
	return row, further
}

// parsePiece reads a line, or the part of one between NULs.
func (p *lineParser) parsePiece(line csvlog.Line) {
	text := line.Text
	if csvlog.IsBlank(text) || p.takeDate(text) {
		return
	}
	err := p.takeRow(line)
	if err == nil || p.takeHeader(text) {
		return
	}
	isComment := bytes.HasPrefix(bytes.TrimSpace(text), []byte{'#'})
	if isComment || !line.Unterminated && spelling.DateIn(text) != nil {
		return
	}
	if p.Layout != nil && !p.Layout.Spans && spelling.SaysLost(text) {
		p.AddMessage(spelling.NamedGPU(text))
	}
	isProse := !startsWithDigit(text) && bytes.Count(text, []byte{','}) < 2 && bytes.Count(text, []byte{' '}) > 2
	switch {
	case p.takeHeaderInMidLine(text):
		p.Skip(csvlog.ErrCut)
	case spelling.IsAmbiguous(err):
		p.Fail(err)
	case p.ListsNextSkip() && isProse && !errors.Is(err, csvlog.ErrCut):
		p.Skip(fmt.Errorf("%w: %s", errOutput, csvlog.Excerpt(text)))
	default:
		p.Skip(err)
	}
}

var errAboveHeader = errors.New("stands above the header; name its columns with --columns")

// takeRow adds line as a row, or says why it is none.
func (p *lineParser) takeRow(line csvlog.Line) error {
	switch {
	case p.Layout == nil:
		return errAboveHeader
	case line.BrokenOff:
		return csvlog.ErrCut
	case line.Unterminated && p.looksCut(line):
		return errMayBeCut
	}
	err := p.AddRow(p.cutter.cut(line.Text, p.Layout, &p.dialect), &p.dialect)
	if err != nil && line.Unterminated && !spelling.IsAmbiguous(err) {
		return csvlog.ErrCut
	}
	return err
}

// takeDate reports whether line is the date line of the rows below, and notes their time.
func (p *lineParser) takeDate(line []byte) bool {
	if p.Layout == nil || !p.Layout.Dated || spelling.DateIn(line) == nil {
		return false
	}
	date := spelling.DateIn(line)
	stamp, err := p.dialect.Stamp(date)
	if err != nil {
		p.Fail(fmt.Errorf("has %s, which %w", csvlog.Excerpt(date), err))
	}
	p.Date = stamp
	return true
}

// takeHeaderInMidLine finds the header of a run that was appended to a cut row.
func (p *lineParser) takeHeaderInMidLine(line []byte) bool {
	at := bytes.Index(line, []byte("time"))
	return at > 0 && csvlog.IsDigit(line[0]) && bytes.Contains(line[at:], []byte("stamp")) && p.takeHeader(line[at:])
}

// takeHeader reports whether line is a header, and switches to its columns.
func (p *lineParser) takeHeader(line []byte) bool {
	if p.Layout != nil && string(bytes.TrimSpace(line)) == p.Layout.Text {
		p.BeginTable(p.Layout)
		return true
	}
	h := p.headerIn(line)
	if h == nil && !hasNumberWord(line) {
		h = p.unreadableHeaderIn(line)
	}
	if h == nil {
		return false
	}
	h.Dated = p.Layout != nil && p.Layout.Dated
	layout, err := p.layoutOf(h)
	if err != nil {
		p.Fail(err)
	} else {
		p.BeginTable(layout)
	}
	return true
}

// unreadableHeaderIn returns the header of a table that tells nothing of a GPU,
// or nil. The rows of such a table must not be read by the header before.
func (p *lineParser) unreadableHeaderIn(line []byte) *header {
	h := unknownHeaderIn(line)
	if h == nil || p.Layout == nil {
		return nil
	}
	// A program's own table must not cost the rows after it, unless its rows could pass for ours.
	isLog := h.HasRole(csvlog.RoleStamp) || h.namesLike(readingWord()) != nil && len(h.Columns) == len(p.Layout.Columns)
	if !isLog || p.given != nil && len(h.Columns) == len(p.given.Columns) {
		return nil
	}
	h.Unreadable = fmt.Errorf("stands below a further header of %s that the reader does not understand; "+
		"put that table in a file of its own", words.Count(len(h.Columns), "column"))
	return h
}
