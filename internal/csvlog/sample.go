package csvlog

import (
	"bytes"
	"slices"

	"gputrack/internal/spelling"
)

// sample is the first rows of a log, cut into cells, and the lines from date(1) among them.
type sample struct {
	rows      [][][]byte
	dates     [][]byte
	dateAbove []byte // the last one above the header
	rounds    []int  // the first row below each date
}

func takeSample(text []byte, rowsAt int, l *Layout) (s sample) {
	var cells splitter
	for rest := text; len(rest) > 0; {
		var line []byte
		above := len(text)-len(rest) < rowsAt
		line, rest = cutLine(rest)
		if l.Timed {
		} else if date := dateIn(line); date != nil {
			if s.dates, s.rounds = append(s.dates, date), append(s.rounds, len(s.rows)); above {
				s.dateAbove = date
			}
			continue
		}
		if row, err := l.cut(line, &cells); !above && err == nil && !bytes.HasPrefix(line, []byte("| ")) && slices.ContainsFunc(row, startsWithDigit) {
			if row = slices.Clone(row); l.clock >= 0 {
				row[l.columnOf(roleStamp)] = bytes.Clone(row[l.columnOf(roleStamp)])
			}
			s.rows = append(s.rows, row)
		}
	}
	return s
}

// dateIn returns the date and time of a line that holds nothing else, or nil.
func dateIn(line []byte) []byte {
	if line = spelling.Undecorate(line); spelling.MayBeStamp(line) {
		if _, err := (spelling.Dialect{}).Stamp(line); err == nil || spelling.IsAmbiguous(err) {
			return line
		}
	}
	return nil
}

// dialect goes by the user's word, else by the sample.
func (s *sample) dialect(l *Layout, options *Options) spelling.Dialect {
	var byRole [roleLabel + 1][][]byte
	for _, row := range s.rows {
		for i, cell := range row {
			byRole[l.columns[i].role] = append(byRole[l.columns[i].role], cell)
		}
	}
	d := spelling.Dialect{Decimal: options.Decimal, DateOrder: options.DateOrder, PointIsUsual: l.delimiter == ',' || l.delimiter == blanks}
	d.Learn(append(byRole[roleNumber], byRole[roleUnixTime]...), append(byRole[roleStamp], s.dates...), byRole[roleUnixTime])
	return d
}

// usualGPUsPerNode is the most that one round has, unless the user says otherwise.
const usualGPUsPerNode = 16

// datesRounds reports whether each date is that of one round. A date at the
// start of a whole run must not become the time of all its rows.
func (s *sample) datesRounds(l *Layout, options *Options) bool {
	bounds := slices.Compact(append(s.rounds, len(s.rows)))
	for i := 1; i < len(bounds); i++ {
		round, seen := s.rows[bounds[i-1]:bounds[i]], map[string]bool{}
		for _, row := range round {
			var subject []byte
			for i, c := range l.columns {
				if c.role == roleLabel {
					subject = append(append(subject, row[i]...), 0)
				}
			}
			seen[string(subject)] = true
		}
		if len(seen) < len(round) && (l.NamesGPU || len(round) > max(options.GPUsPerRound, usualGPUsPerNode)) {
			return false
		}
	}
	return len(bounds) > 2
}
