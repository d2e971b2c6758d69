package csvlog

import (
	"encoding/binary"
	"math"
	"math/bits"
	"time"
)

// blockBuffer has room past its end, so that a masked index can load a whole
// word without a bounds check. What lies past a block's last line never
// matches, because no step but the last accepts a line break.
type blockBuffer [blockBytes + 64]byte

const indexMask = blockBytes - 1

func (b *blockBuffer) at(i int) byte { return b[i&indexMask] }

func (b *blockBuffer) word(i int) uint64 { return binary.LittleEndian.Uint64(b[i&indexMask:][:8]) }

// has reports whether the buffer holds this text at i.
func (b *blockBuffer) has(i int, text []byte) bool {
	return i+len(text) <= len(b) && string(b[i&indexMask:][:len(text)]) == string(text)
}

// exactDigits is how many digits a float64 holds exactly. Dividing such a
// number by a power of ten rounds once, as strconv does.
const exactDigits = 15

// powersOfTen scales the up to eight decimals of a word. Its length lets a mask replace the bounds check.
var powersOfTen = [exactDigits + 1]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// These words repeat one byte eight times.
const (
	ones  = 0x0101010101010101
	zeros = ones * '0'
	tops  = ones * 0x80
)

const (
	microsPerSecond = 1_000_000
	secondsLength   = len(time.DateTime)
)

var unknown = math.NaN()

// IsDigit holds for the bytes of 0 to 9.
func IsDigit(b byte) bool { return b-'0' <= 9 }

// scanUsual takes steps from s on while their cells are spelled as usual. It
// returns the first step that it could not take, or nil, and where that step's
// cell starts. The cell of the current step starts at i, and j moves to its end.
//
// Most of the reader's time is spent here. The function is long because it
// calls little that is not inlined, which lets the compiler keep its state in
// registers. It loads eight bytes at a time as a little-endian word, so the
// first character is the lowest byte. Take this row:
//
//	2026-03-25 10:00:07.250000,GPU-a,4242,1500,71.25,ON
//
// The stamp's first 16 bytes equal those of the row before, so only "07.250000"
// is converted and added to the remembered minute. The labels "GPU-a,4242" are
// not parsed at all, but compared with the labels that came at this point of
// the last round. The four digits of "1500" are converted together. So are those
// of "71.25", which becomes 7125/100. "ON" and its line break are one comparison.
func (p *Parser) scanUsual(text *blockBuffer, r *Record, s *step, i int) (*step, int) {
	values := r.Values[:cap(r.Values)]
	for ; s != nil; s = s.next {
		j := i
		if s.kind == stepNumber {
			word := text.word(i) ^ zeros
			marks := markNonDigits(word)
			whole := firstMarked(marks)
			j += whole
			var value float64
			if after := text.at(j); after == s.end {
				value = unknown
				if whole > 0 {
					value = float64(valueOfDigits(word, whole))
				}
			} else {
				length := firstMarked(marks & (marks - 1))
				decimals := length - whole - 1
				j = i + length
				hasDecimals := after == p.fastDecimal && whole > 0 && decimals > 0
				if hasDecimals && text.at(j) == s.end {
					value = float64(valueOfDigits(withoutByte(word, marks), length)) / powersOfTen[decimals&exactDigits]
				} else {
					value, j = p.scanLongNumber(text, i)
					if text.at(j) != s.end {
						return s, i
					}
				}
			}
			if value > s.ceiling {
				return s, i
			}
			values[s.field] = value
			i = j + 1
			continue
		}
		switch s.kind {
		case stepRecall:
			if m := p.memoOf(s); m != nil && len(m.text) > 0 && text.has(i, m.text) {
				for _, n := range m.numbers {
					values[n.field] = n.value
				}
				m.misses = 0
				i += len(m.text)
				s = s.remember
			}
			p.stretchStart = i
			continue

		case stepRemember:
			if m := p.memoOf(s); m != nil {
				m.renew(text[p.stretchStart:i], values, s.fields)
			}
			continue

		case stepSkip:
			// Only a log with commas has this step. Quotes and line ends come before the comma in ASCII.
			for cells := s.cells; ; {
				marks := markBelow(text.word(j), ','+1)
				j += firstMarked(marks)
				if marks == 0 {
					continue
				}
				cells--
				if cells == 0 {
					break
				}
				if text.at(j) != ',' {
					return s, i
				}
				j++
			}
			if text.at(j) != s.end {
				return s, i
			}

		case stepLabels:
			if p.guess == nil {
				return s, i
			}
			run := p.guess.runs[s.run]
			j += len(run)
			if !text.has(i, run) || text.at(j) != s.end {
				return s, i
			}

		case stepStamp:
			// Up to the minute, a stamp is nearly always the one before.
			rest := text.word(i + 16)
			tens, units := byte(rest>>8)-'0', byte(rest>>16)-'0'
			if text.word(i) != p.minute.words[0] || text.word(i+8) != p.minute.words[1] {
				return s, i
			}
			if byte(rest) != ':' || tens > 5 || units > 9 {
				return s, i
			}
			fraction, length := sixDecimals(text.word(i+secondsLength), s.end)
			if length < 0 {
				return s, i
			}
			p.at.stamp.Micros = p.minute.micros + int64(tens*10+units)*microsPerSecond + fraction
			j += secondsLength + length

		case stepUnixTime:
			// The first eight of ten digits change once in a hundred seconds.
			tens, units := text.at(i+8)-'0', text.at(i+9)-'0'
			fraction, length := sixDecimals(text.word(i+10), s.end)
			if text.word(i) != p.hundredSeconds.words[0] || tens > 9 || units > 9 || length < 0 {
				return s, i
			}
			p.at.unix = p.hundredSeconds.micros + int64(tens*10+units)*microsPerSecond + fraction
			j += 10 + length

		case stepFlag:
			const off, on = 'O' | 'F'<<8 | 'F'<<16, 'O' | 'N'<<8
			switch word := uint32(text.word(i)); {
			case word == off|uint32(s.end)<<24:
				r.hasThrottle = true
				j += len("OFF")
			case word&0xffffff == on|uint32(s.end)<<16:
				r.hasThrottle = true
				r.throttle |= s.reason
				j += len("ON")
			case byte(word) != s.end:
				return s, i
			}

		default:
			// Of any other cell, only an empty one is usual.
			if text.at(j) != s.end {
				return s, i
			}
		}
		i = j + 1
	}
	return nil, i
}

// scanLongNumber reads a number that does not fit a word, and returns where it ends.
// For text that is no such number, it returns the start, where the caller has found no end of the cell.
func (p *Parser) scanLongNumber(text *blockBuffer, start int) (value float64, end int) {
	word := text.word(start) ^ zeros
	whole := firstMarked(markNonDigits(word))
	if whole == 0 {
		return 0, start
	}
	digits := valueOfDigits(word, whole)
	for end = start + whole; IsDigit(text.at(end)); end++ {
		digits = digits*10 + int64(text.at(end)-'0')
	}
	value = float64(digits)
	word = text.word(end+1) ^ zeros
	if decimals := firstMarked(markNonDigits(word)); text.at(end) == p.fastDecimal && decimals > 0 {
		scale := powersOfTen[decimals&exactDigits]
		value = (value*scale + float64(valueOfDigits(word, decimals))) / scale
		end += 1 + decimals
	}
	if end-start > exactDigits {
		return 0, start
	}
	return value, end
}

// markNonDigits sets the top bit of each byte that is above 9, in a word from which zeros has been taken.
func markNonDigits(word uint64) uint64 { return (word + ones*0x76 | word) & tops }

// markBelow sets the top bit of the first byte that is below limit, and perhaps of later ones.
func markBelow(word, limit uint64) uint64 { return (word - ones*limit) &^ word & tops }

// firstMarked counts the bytes before the first that is marked, which may be all eight.
func firstMarked(marks uint64) int { return bits.TrailingZeros64(marks) >> 3 }

// withoutByte drops the first marked byte and moves those before it up, so that "71.25" becomes "07125".
func withoutByte(word, marks uint64) uint64 {
	upToMark := marks ^ (marks - 1)
	return word<<8&upToMark | word&^upToMark
}

// valueOfDigits converts from one to eight such digits. It shifts the other bytes
// out, and then each multiplication joins neighbours: 1 2 3 4 5 6 7 8 become
// 12 34 56 78, then 1234 5678, then 12345678.
func valueOfDigits(word uint64, digits int) int64 {
	word = (word << (uint(-8*digits) & 63) * (10<<8 + 1)) >> 8 & 0x00ff00ff00ff00ff
	word = (word * (100<<16 + 1)) >> 16 & 0x0000ffff0000ffff
	return int64(word * (10000<<32 + 1) >> 32)
}

// sixDecimals reads a point, six digits and the end of a cell from one word, or
// the end alone. Anything else gives a length of -1.
func sixDecimals(word uint64, end byte) (micros int64, length int) {
	if byte(word) == end {
		return 0, 0
	}
	// The point and the end become zeros; any byte that is then above 9 sets its top bit.
	word ^= 0x0030303030303000 | '.' | uint64(end)<<56
	if (word+0x7f7676767676767f|word)&0x8080808080808080 != 0 {
		return 0, -1
	}
	return valueOfDigits(word, 7), 7
}

// timePrefix is the start of the latest time cell, and the time that it stands for.
type timePrefix struct {
	words  [2]uint64
	micros int64
}
