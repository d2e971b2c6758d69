package csvlog

import "encoding/binary"

// The fast path reads a row in one sweep, without cutting it into cells. It
// gives up on whatever is unusual, and the general path then reads that row;
// a property test holds the two equal.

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

// step reads one column, or a run of skipped or label columns.
type step struct {
	kind   stepKind
	end    byte // what follows its last cell
	cells  int
	field  Field
	column *column
}

func planSteps(l *Layout) (steps []step) {
	kinds := map[role]stepKind{
		roleNumber: stepNumber, ignored: stepSkip, roleLabel: stepLabels, roleStamp: stepStamp,
		roleUnixTime: stepUnixTime, roleThrottleFlag: stepFlag, roleThrottleSet: stepOther,
	}
	for i := range l.columns {
		c := &l.columns[i]
		kind, fast := kinds[c.role]
		if !fast || l.delimiter == blanks {
			return nil
		}
		if last := len(steps) - 1; last >= 0 && steps[last].kind == kind && (kind == stepSkip || kind == stepLabels) {
			steps[last].cells++
			continue
		}
		steps = append(steps, step{kind: kind, end: l.delimiter, cells: 1, field: c.field, column: c})
	}
	steps[len(steps)-1].end = '\n'
	return steps
}

// exactDigits is how many digits a float64 holds exactly. Dividing such a
// number by a power of ten rounds once, as strconv does.
const exactDigits = 15

var powersOfTen = [exactDigits + 1]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// maxLabelRuns is enough for every label column to stand apart.
const maxLabelRuns = int(labelCount)

// fastRow reads the row at text[i:] into r and returns where the next one
// starts, or -1. The text must end in a line break.
func (p *parser) fastRow(text []byte, i int, r *Record) int {
	at := noRowTime
	guess, runs := p.labels.last.next, 0
	steps, values, decimal := p.layout.steps, r.Values, p.fastDecimal
	for k := range steps {
		s, start := &steps[k], i
		switch s.kind {
		case stepNumber:
			var n int64
			for ; isDigit(text[i]); i++ {
				n = n*10 + int64(text[i]-'0')
			}
			value := float64(n)
			if text[i] == decimal && i > start {
				point := i
				for i++; isDigit(text[i]); i++ {
					n = n*10 + int64(text[i]-'0')
				}
				value = float64(n) / powersOfTen[(i-point-1)&exactDigits]
			}
			if text[i] == s.end && i-start <= exactDigits {
				if i > start {
					values[s.field] = value
				}
				i++
				continue
			}
		case stepLabels:
			if guess != nil {
				run := guess.runs[runs]
				if end := i + len(run); end < len(text) && string(text[i:end]) == run && text[end] == s.end {
					p.runBounds[runs] = [2]int{i, end}
					i, runs = end+1, runs+1
					continue
				}
				guess = nil
			}
		case stepStamp:
			if end := i + secondsLength; end < len(text) && p.second.read(text[i:end]) {
				fraction, length := parseFraction(text[end:])
				if i = end + length; text[i] == s.end {
					at.stamp.micros = p.second.micros + fraction
					i++
					continue
				}
			}
		case stepUnixTime:
			var n int64
			for ; isDigit(text[i]); i++ {
				n = n*10 + int64(text[i]-'0')
			}
			if i-start == 10 && n >= minUnixSeconds && n < maxUnixSeconds {
				fraction, length := parseFraction(text[i:])
				if i += length; text[i] == s.end && length <= 7 {
					at.unix = n*microsPerSecond + fraction
					i++
					continue
				}
			}
		case stepFlag:
			if i+4 <= len(text) {
				const off, on = 'O' | 'F'<<8 | 'F'<<16, 'O' | 'N'<<8
				if word := binary.LittleEndian.Uint32(text[i:]); word == off|uint32(s.end)<<24 {
					r.hasThrottle, i = true, i+4
					continue
				} else if word&0xffffff == on|uint32(s.end)<<16 {
					r.hasThrottle, r.throttle, i = true, r.throttle|uint16(s.column.reason), i+3
					continue
				}
			}
		}
		end, next := p.endOfCells(text, start, s)
		if next < 0 {
			return -1
		}
		if i = next; s.kind == stepLabels {
			p.runBounds[runs] = [2]int{start, end}
			runs++
		} else if s.kind != stepSkip && p.parseCell(s.column, text[start:end], r, &at) != nil {
			return -1
		}
	}
	if guess == nil {
		if guess = p.labelsOfRuns(text, runs); guess == nil {
			return -1
		}
	}
	if p.finishRow(r, &at) != nil {
		return -1
	}
	r.Labels, p.labels.last = guess, guess
	return i
}

// endOfCells finds where a step's cells end, and where the next step starts.
// That is -1 where a quote, a NUL or the end of the line comes too early or late.
func (p *parser) endOfCells(text []byte, i int, s *step) (end, next int) {
	for cells := s.cells; ; i++ {
		for !p.special[text[i]] {
			i++
		}
		if text[i] != p.layout.delimiter {
			if cells > 1 || s.end != '\n' {
				return 0, -1
			}
			if text[i] == '\r' && text[i+1] == '\n' {
				return i, i + 2
			}
			break
		}
		if cells--; cells == 0 {
			break
		}
	}
	if text[i] != s.end {
		return 0, -1
	}
	return i, i + 1
}

// labelsOfRuns looks up labels that were not the expected ones. Only the
// general path makes new labels.
func (p *parser) labelsOfRuns(text []byte, runs int) *Labels {
	cache := &p.labels
	cache.key = cache.key[:0]
	for _, bounds := range p.runBounds[:runs] {
		cache.key = append(append(cache.key, text[bounds[0]:bounds[1]]...), p.layout.delimiter)
	}
	labels := cache.byKey[string(cache.key)]
	cache.last.next = labels
	return labels
}

// secondCache holds the latest stamp up to its seconds, which most rows repeat.
type secondCache struct {
	text   [secondsLength]byte
	micros int64
	valid  bool
}

func (c *secondCache) read(text []byte) bool {
	if s := (*[secondsLength]byte)(text); *s != c.text {
		c.text = *s
		c.micros, c.valid = parseSeconds(text)
	}
	return c.valid
}
