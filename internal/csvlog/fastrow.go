package csvlog

import (
	"encoding/binary"

	"gputrack/internal/metric"
	"gputrack/internal/otherlog"
	"gputrack/internal/spelling"
)

// The fast path reads a row from left to right without cutting it into cells.
// It hands an unusual cell to the general path's cell parsers, and an unusual
// row to the general path altogether. A property test holds the two equal.

type stepKind uint8

const (
	stepNumber stepKind = iota
	stepSkip
	stepLabels
	stepStamp
	stepUnixTime
	stepFlag
	stepOther
)

// step reads one column, or a run of label or skipped columns.
type step struct {
	next    *step
	kind    stepKind
	end     byte // what follows its last cell
	reason  uint16
	field   Field
	ceiling float64
	run     int // of a stepLabels: how many come before it
	cells   int
	column  *column
}

var stepKinds = map[role]stepKind{
	roleNumber: stepNumber, ignored: stepSkip, roleLabel: stepLabels, roleStamp: stepStamp,
	roleUnixTime: stepUnixTime, roleThrottleFlag: stepFlag, roleThrottleSet: stepOther,
}

// planSteps returns the first step of a row, or nil for a layout without a fast path.
func planSteps(l *Layout) *step {
	if l.clock >= 0 || l.delimiter == blanks {
		return nil
	}
	var before step
	last, runs := &before, 0
	for i := range l.columns {
		c := &l.columns[i]
		kind := stepKinds[c.role]
		if kind == stepSkip && l.delimiter != ',' {
			kind = stepOther
		}
		if last.kind == kind && (kind == stepLabels || kind == stepSkip) {
			last.cells++
			continue
		}
		last.next = &step{kind: kind, end: l.delimiter, reason: uint16(c.reason), field: c.field, ceiling: metric.Ceiling(c.unit), run: runs, cells: 1, column: c}
		if last = last.next; kind == stepLabels {
			runs++
		}
	}
	last.end = '\n'
	return before.next
}

// fastRows reads rows from text[i:end] into the batch, up to the first that needs the general path.
func (p *parser) fastRows(text *blockBuffer, i, end int) int {
	b, l := &p.batch, p.layout
	for i < end {
		r := p.newRecord()
		p.at.stamp.Offset, p.guess = NoZone, p.labels.last.next
		s, next := p.scanUsual(text, l.steps, i, r)
		if s != nil || p.guess == nil {
			if next = p.resume(text, s, i, next, r); next < 0 {
				break
			}
		}
		if l.plainRows {
			r.Time, r.Offset = p.at.stamp.Micros, p.at.stamp.Offset
		} else if p.finishRow(r) != nil || (!l.Timed || l.dated) && isBlank(text[i:next]) {
			break
		}
		r.Labels, p.labels.last, i = p.guess, p.guess, next
		b.lines++
		p.keepRecord()
	}
	return i
}

// resume takes each step that scanUsual gives back, and then finds the labels if they were not the guess.
func (p *parser) resume(text *blockBuffer, s *step, start, i int, r *Record) int {
	cache := &p.labels
	cache.key = cache.key[:0]
	for s != nil {
		end, next := p.endOfCells(text, i, s)
		if next < 0 {
			return -1
		}
		cell := text[i:end]
		if s.kind == stepStamp || s.kind == stepUnixTime {
			// Most often, only a new minute has begun.
			p.rememberTime(s, cell)
			if later, at := p.scanUsual(text, s, i, r); later != s {
				s, i = later, at
				continue
			}
		}
		switch {
		case s.kind != stepLabels && otherlog.SaysBroken(cell):
			return -1
		case s.kind == stepSkip:
		case s.kind != stepLabels:
			if p.parseCell(s.column, cell, r) != nil {
				return -1
			}
		case p.guess != nil && p.guess.runs[s.run].text == string(cell): // before a CRLF
		default:
			if p.guess != nil {
				for _, run := range p.guess.runs[:s.run] {
					cache.key = append(append(cache.key, run.text...), p.layout.delimiter)
				}
			}
			cache.key, p.guess = append(append(cache.key, cell...), p.layout.delimiter), nil
		}
		s, i = p.scanUsual(text, s.next, next, r)
	}
	if p.guess == nil {
		// Only the general path can tell a new GPU from a damaged row of another tool.
		if p.guess = cache.byKey[string(cache.key)]; p.guess != nil && p.guess.Events == nil {
			cache.last.next = p.guess
		} else if line, _ := cutLine(text[start:i]); p.guess == nil && p.layout.Spans && r.Value(Polls) >= 0 && p.layout.unread == nil {
			p.guess, _ = p.labelsOf(p.cells.split(line, p.layout.delimiter), false)
		}
		if p.guess == nil {
			return -1
		}
	}
	return i
}

// rememberTime lets scanUsual read the times that follow this one.
func (p *parser) rememberTime(s *step, cell []byte) {
	switch {
	case s.kind == stepStamp && len(cell) >= secondsLength && cell[17] <= '5':
		if micros, ok := spelling.UsualSeconds(cell); ok {
			words := [2]uint64{binary.LittleEndian.Uint64(cell), binary.LittleEndian.Uint64(cell[8:])}
			p.minute = timePrefix{words, micros - micros%(60*microsPerSecond)}
		}
	case s.kind == stepUnixTime && len(cell) >= 10:
		var hundreds int64
		for _, digit := range cell[:8] {
			if hundreds = hundreds*10 + int64(digit-'0'); !isDigit(digit) {
				return
			}
		}
		if hundreds*100 >= spelling.MinUnixSeconds && hundreds*100 < spelling.MaxUnixSeconds {
			p.hundredSeconds = timePrefix{[2]uint64{binary.LittleEndian.Uint64(cell)}, hundreds * 100 * microsPerSecond}
		}
	}
}

// endOfCells finds where a step's cells end, and where the next step starts.
// That is -1 after a quote or a NUL, or if the line has too few or many cells.
func (p *parser) endOfCells(text *blockBuffer, i int, s *step) (end, next int) {
	for cells := s.cells; ; i++ {
		for !p.special[text.at(i)] {
			i++
		}
		switch c := text.at(i); {
		case cells > 1 && c == p.layout.delimiter:
			cells--
		case cells == 1 && c == s.end:
			return i, i + 1
		case cells == 1 && c == '\r' && s.end == '\n' && text.at(i+1) == '\n':
			return i, i + 2
		default:
			return 0, -1
		}
	}
}
