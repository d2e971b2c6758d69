package csvlog

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"gputrack/internal/otherlog"
	"gputrack/internal/spelling"
	"gputrack/internal/words"
)

// batch is what a parser made of one block. Its line numbers count from the block's start.
type batch struct {
	records  []Record
	problems Problems
	lines    int
	zoneLost bool     // a row's stamp was unreadable, so its Unix time stands alone
	fatal    *Problem // what ended the parsing early
	end      position
}

// position is the state that one block hands to the next.
type position struct {
	layout      *Layout        // nil above the first header
	afterHeader bool           // no row has come since a header
	date        spelling.Stamp // of the latest line from date(1), if the layout is dated
}

// parser turns blocks of whole lines into records.
type parser struct {
	options *Options
	dialect spelling.Dialect
	position
	batch batch

	at     rowTime
	cells  splitter
	labels labelCache

	fastDecimal            byte
	pointZero              uint32    // it and a 0 as a word, which end most of format 1's numbers
	special                [256]bool // the bytes at which the fast path stops in a cell
	guess                  *Labels   // what the row's labels are, as far as it has been read
	minute, hundredSeconds timePrefix
}

func (p *parser) setLayout(l *Layout) {
	if l == p.layout {
		return
	}
	p.layout, p.at = l, noRowTime
	// Any true prefixes will do to start with.
	p.rememberTime(&step{kind: stepStamp}, []byte(TimeLayout))
	p.rememberTime(&step{kind: stepUnixTime}, []byte("1000000000"))
	p.labels.reset()
	if l == nil {
		return
	}
	p.special = [256]bool{0: true, '"': true, '\r': true, '\n': true}
	p.special[l.delimiter] = true
	switch d := p.dialect; {
	case d.Decimal == 0 && d.PointIsUsual:
		p.fastDecimal = '.'
	case d.Decimal != 0 && d.Decimal != l.delimiter:
		p.fastDecimal = d.Decimal
	default:
		p.fastDecimal, p.pointZero = '0', 1<<24 // a 0 never follows the last digit, and three bytes are never so large
		return
	}
	p.pointZero = uint32(p.fastDecimal) | '0'<<8
}

// parse reads a block into p.batch, given the position at the block's start.
func (p *parser) parse(b *block, start position) {
	p.setLayout(start.layout)
	p.position = start
	p.batch = batch{records: p.batch.records[:0]}
	for i := b.start; i < b.end && p.batch.fatal == nil; {
		if p.layout != nil && p.layout.steps != nil && b.unterminated == whole {
			if i = p.fastRows(b.buffer, i, b.end); i == b.end {
				break
			}
		}
		i = p.parseLine(b, i)
		p.batch.lines++
	}
	p.batch.end = p.position
}

// newRecord returns the batch's next record, which counts only once it is kept.
// Every row sets the values that have columns, so the others stay unknown.
func (p *parser) newRecord() *Record {
	n := len(p.batch.records)
	if n == cap(p.batch.records) || p.batch.records[:n+1][n].layout != p.layout {
		p.prepareRecord()
	}
	r := &p.batch.records[:n+1][n]
	r.Line, r.throttle, r.hasThrottle, r.Lost, r.AfterHeader = p.batch.lines+1, 0, false, false, p.afterHeader
	return r
}

func (p *parser) prepareRecord() {
	n := len(p.batch.records)
	p.batch.records = slices.Grow(p.batch.records, 1)
	r := &p.batch.records[:n+1][n]
	r.Values, r.layout = append(r.Values[:0], p.layout.unknowns...)[:p.layout.width], p.layout
}

func (p *parser) keepRecord() {
	p.batch.records, p.afterHeader = p.batch.records[:len(p.batch.records)+1], false
}

func isBlank(line []byte) bool { return len(bytes.Trim(line, " \t\r\n,;\"\x1a")) == 0 }

// parseLine reads the line at b.buffer[i:] by the general path, and returns where the next starts.
func (p *parser) parseLine(b *block, i int) int {
	line, rest := cutLine(b.buffer[i:b.end])
	if joined, after, lines := p.joinQuotedLines(b.buffer[i:b.end], line); joined != nil {
		p.parsePiece(joined, whole, nil)
		p.batch.lines += lines - 1
		return b.end - len(after)
	}
	before := b.buffer[:i]
	if i == 0 {
		before = b.before
	}
	// After a crash, NULs stand where writes were lost, and a later run may follow them.
	for {
		piece, after, padded := bytes.Cut(line, []byte{0})
		if !padded {
			p.parsePiece(piece, b.unterminated, before)
			return b.end - len(rest)
		}
		p.parsePiece(piece, maybeCut, before)
		line = bytes.TrimLeft(after, "\x00")
	}
}

// joinQuotedLines finds the end of a row with line breaks in a quoted cell. A
// stray quote must not swallow the rows after it, so the result must be a whole row.
func (p *parser) joinQuotedLines(text, line []byte) (joined, rest []byte, lines int) {
	const mostLines = 20
	quotes := bytes.Count(line, []byte{'"'})
	if quotes%2 == 0 || p.layout == nil || p.layout.delimiter == blanks {
		return nil, nil, 0
	}
	_, rest = cutLine(text)
	for lines = 1; quotes%2 == 1 && lines < mostLines && len(rest) > 0; lines++ {
		line, rest = cutLine(rest)
		quotes += bytes.Count(line, []byte{'"'})
	}
	joined = text[:len(text)-len(rest)]
	if len(p.cells.splitQuoted(joined, p.layout.delimiter, false)) != len(p.layout.columns) {
		return nil, nil, 0
	}
	return joined, rest, lines
}

var (
	errCut         = errors.New("seems to be cut short, as when a job is killed in mid-write")
	errAboveHeader = errors.New("stands above the header; name its columns with --columns")
)

// parsePiece reads a row, a header, or something that is neither.
func (p *parser) parsePiece(line []byte, end lineEnd, before []byte) {
	if isBlank(line) || p.layout != nil && p.layout.dated && p.takeDate(line) {
		return
	}
	err := errAboveHeader
	if p.layout != nil {
		if end == certainlyCut || end == maybeCut && p.looksCut(line, before) {
			err = errCut
		} else if err = p.parseRow(line, p.newRecord()); err == nil {
			p.keepRecord()
			return
		} else if end == maybeCut && !spelling.IsAmbiguous(err) {
			err = errCut
		}
	}
	if p.takeHeader(line) || bytes.HasPrefix(bytes.TrimSpace(line), []byte{'#'}) || dateIn(line) != nil && end == whole {
		return
	}
	if p.layout != nil && !p.layout.Spans && otherlog.SaysBroken(line) {
		p.takeMessage(line)
	}
	// A run that was appended to a cut line has its header in mid-line.
	for _, name := range []string{ColTimeStamp, "timestamp"} {
		if at := bytes.Index(line, []byte(name)); at > 0 && isDigit(line[0]) && p.takeHeader(line[at:]) {
			err = errCut
		}
	}
	if spelling.IsAmbiguous(err) {
		p.batch.fatal = &Problem{Line: p.batch.lines + 1, Cause: err}
		return
	}
	if err != errCut && len(p.batch.problems.First) < maxListedProblems && isProse(line) {
		err = fmt.Errorf("is text, not a row: %s", excerpt(line))
	}
	p.batch.problems.add(Problem{Line: p.batch.lines + 1, Cause: err})
}

func isProse(line []byte) bool {
	return len(bytes.Fields(line)) > 3 && !isDigit(bytes.TrimSpace(line)[0]) && bytes.Count(line, []byte{','}) < 2
}

// takeDate notes the time of the rows below, if line is from date(1).
func (p *parser) takeDate(line []byte) bool {
	date := dateIn(line)
	if date == nil {
		return false
	}
	var err error
	if p.date, err = p.dialect.Stamp(date); err != nil {
		p.batch.fatal = &Problem{Line: p.batch.lines + 1, Cause: fmt.Errorf("has %s, which %w", excerpt(date), err)}
	}
	return true
}

// takeMessage makes a record of the driver's words for a broken GPU.
func (p *parser) takeMessage(line []byte) {
	index, busID := otherlog.NamedGPU(line)
	r := p.newRecord()
	copy(r.Values, p.layout.unknowns)
	r.Time, r.Offset, r.Lost, r.AfterHeader = NoTime, NoZone, true, false
	r.Labels = &Labels{Layout: p.layout, Index: index, busID: busID, message: true}
	p.batch.records = p.batch.records[:len(p.batch.records)+1]
}

// takeHeader switches to the columns that line names, if it is a header.
func (p *parser) takeHeader(line []byte) bool {
	if p.layout != nil && string(bytes.TrimSpace(line)) == p.layout.header {
		p.afterHeader = true
		return true
	}
	if len(line) < len("pid") || isDigit(line[0]) {
		return false
	}
	var given *header
	if p.layout != nil {
		given = p.layout.given
	}
	var unread error
	h := headerIn(line, given)
	if h == nil {
		// The rows of a table that tells nothing must not be read by the header before.
		if h = findHeader(line); h == nil || p.layout == nil || !h.has(roleStamp) || given != nil && len(h.columns) == len(given.columns) {
			return false
		}
		h.given, unread = given, fmt.Errorf("stands below a header of %s that the reader does not understand; %s", words.Count(len(h.columns), "column"), adviseColumns(h.names()))
	}
	h.dated = p.layout != nil && p.layout.dated
	// A bad row of a process that is called "pid" is no header.
	if h.known == 1 && h.given == nil && len(h.columns) > 3 && !h.has(roleStamp) && bytes.ContainsAny(line, "0123456789") {
		return false
	}
	l, err := newLayout(h, p.options)
	if err != nil {
		p.batch.fatal = &Problem{Line: p.batch.lines + 1, Cause: fmt.Errorf("cannot be read: %w", err)}
		return true
	}
	if l.unread = unread; unread != nil {
		l.steps = nil
	}
	p.setLayout(l)
	p.afterHeader = true
	return true
}
