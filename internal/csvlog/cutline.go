package csvlog

import (
	"bytes"
	"slices"

	"gputrack/internal/spelling"
)

// lineEnd says how far a line can be trusted to be complete.
type lineEnd int

const (
	whole        lineEnd = iota
	maybeCut             // no line break follows: an editor left it out, or the writer was killed
	certainlyCut         // a compressed stream broke off in it
)

// looksCut judges a line without a line break by its last cell, which is all
// that can be missing once the cells are counted. It compares that cell with
// the same GPU's in the text before.
func (p *parser) looksCut(line, before []byte) bool {
	l := p.layout
	row := slices.Clone(p.cells.split(line, l.delimiter))
	last := len(l.columns) - 1
	if len(row) > last+1 {
		row = l.rejoin(row)
	}
	if len(row) != last+1 {
		return false // the row's own error will say so
	}
	c, cell := &l.columns[last], bytes.TrimSpace(row[last])
	if c.role == ignored || c.role == roleLabel && c.label > labelMIG && c.label != labelPID {
		return false
	}
	var own, others [][]byte
	const mostLines = 200
	lines := bytes.Split(before, []byte{'\n'})
	for _, text := range lines[max(0, len(lines)-mostLines):] {
		earlier := p.cells.split(bytes.TrimRight(text, "\r"), l.delimiter)
		if len(earlier) != len(row) || p.isHeaderCell(earlier[last]) {
			continue
		}
		if value := bytes.TrimSpace(earlier[last]); sameSubject(l, row[:last], earlier) {
			own = append(own, value)
		} else {
			others = append(others, value)
		}
	}
	if len(own) == 0 {
		own = others
	}
	if c.role == roleNumber {
		return p.numberLooksCut(cell, own, c)
	}
	// Names, times and flags: shorter than all before it, and not a spelling of its own.
	shortest := !slices.ContainsFunc(own, func(earlier []byte) bool { return len(earlier) <= len(cell) })
	return len(own) > 0 && shortest && (c.role != roleThrottleFlag || len(cell) == 0)
}

func (p *parser) isHeaderCell(cell []byte) bool {
	return string(bytes.TrimSpace(cell)) == p.layout.columns[len(p.layout.columns)-1].name
}

// sameSubject reports whether two rows are of one GPU and process.
func sameSubject(l *Layout, row, other [][]byte) bool {
	for i := range row {
		c := &l.columns[i]
		if c.role == roleLabel && (c.label <= labelMIG || c.label == labelPID) && !bytes.Equal(row[i], other[i]) {
			return false
		}
	}
	return true
}

func (p *parser) numberLooksCut(cell []byte, earlier [][]byte, c *column) bool {
	earlier = slices.DeleteFunc(earlier, spelling.IsMissing)
	if len(earlier) == 0 || len(cell) > 0 && spelling.IsMissing(cell) {
		return false
	}
	previous := earlier[len(earlier)-1]
	mantissa, _, unit := spelling.CutNumber(cell)
	previousMantissa, _, previousUnit := spelling.CutNumber(previous)
	if len(unit) > 0 || len(previousUnit) > 0 {
		return len(unit) == 0
	}
	if len(mantissa) == 0 {
		return true
	}
	// nvidia-smi gives a column a fixed number of decimals.
	if places := decimalPlaces(previousMantissa); places > 0 && !slices.ContainsFunc(earlier, func(e []byte) bool { return decimalPlaces(e) != places }) {
		return decimalPlaces(mantissa) < places
	}
	// A lost digit divides by ten, so the reading is likelier cut than true
	// once it has fallen by more than the root of ten. No number starts with 0.
	value, _ := p.dialect.Number(cell, c.unit)
	previousValue, _ := p.dialect.Number(previous, c.unit)
	return decimalPlaces(mantissa) == 0 && len(mantissa) < len(previousMantissa) && value > 0 && value*value*10 < previousValue*previousValue
}

func decimalPlaces(mantissa []byte) int {
	if mark := bytes.LastIndexAny(mantissa, ".,"); mark >= 0 {
		return len(mantissa) - mark - 1
	}
	return 0
}
