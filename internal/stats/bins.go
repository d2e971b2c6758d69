package stats

import (
	"math"
	"slices"
	"sort"
)

// Cell is one quantity within a bin. Single precision is enough for its ends,
// which are drawn but never printed.
type Cell struct {
	Mean
	Min, Max float32
}

// Add takes in polls with this lowest, mean and highest value, unless the mean is unknown.
func (c *Cell) Add(low, mean, high, polls float64) {
	if mean != mean {
		return
	}
	if l := float32(low); l < c.Min || c.weight == 0 {
		c.Min = l
	}
	if h := float32(high); h > c.Max || c.weight == 0 {
		c.Max = h
	}
	c.sum += mean * polls
	c.weight += polls
}

func (c *Cell) merge(other Cell) {
	if c.weight == 0 {
		*c = other
	} else if other.weight > 0 {
		c.Min, c.Max = min(c.Min, other.Min), max(c.Max, other.Max)
		c.Merge(other.Mean)
	}
}

// Known reports whether any poll fell into the cell.
func (c Cell) Known() bool { return c.weight > 0 }

// Bins follows some quantities through time in bounded memory, without knowing
// how long the log is. Bins are aligned to the epoch, a power of two wide, and
// exist only where there is data; when there are too many, the width doubles.
// So the result does not depend on the order of the readings.
type Bins struct {
	quantities int
	limit      int
	shift      uint       // the width is 1<<shift
	covered    []Interval // the time that each bin's readings cover; To places the bin
	cells      []Cell
	current    int
}

// NewBins makes bins for so many quantities, of which at most limit exist.
func NewBins(quantities, limit int) *Bins {
	return &Bins{quantities: quantities, limit: limit, shift: 10}
}

// key puts a span that ends on a bin's edge into the bin that it lies in.
func (b *Bins) key(end int64) int64 { return (end - 1) >> (b.shift & 63) }

// Cells returns the cells, one for each quantity, for a reading that covers this time.
func (b *Bins) Cells(reading Interval) []Cell {
	if b.current >= len(b.covered) || b.key(b.covered[b.current].To) != b.key(reading.To) {
		b.seek(reading)
	}
	b.covered[b.current] = b.covered[b.current].Hull(reading)
	return b.cells[b.current*b.quantities:][:b.quantities]
}

func (b *Bins) seek(reading Interval) {
	for {
		key, at := b.key(reading.To), len(b.covered)
		if at > 0 && key <= b.key(b.covered[at-1].To) {
			at = sort.Search(at, func(i int) bool { return b.key(b.covered[i].To) >= key })
		}
		if b.current = at; at < len(b.covered) && b.key(b.covered[at].To) == key {
			return
		}
		if len(b.covered) < b.limit {
			b.insert(at, reading)
			return
		}
		b.widen()
	}
}

func (b *Bins) insert(at int, reading Interval) {
	if n := len(b.covered); n == cap(b.covered) {
		// Growing by append would overshoot the limit, for each of many GPUs.
		room := min(b.limit, max(16, 4*n))
		b.covered = append(make([]Interval, 0, room), b.covered...)
		b.cells = append(make([]Cell, 0, room*b.quantities), b.cells...)
	}
	b.covered = slices.Insert(b.covered, at, reading)
	b.cells = b.cells[:len(b.cells)+b.quantities]
	cells := b.cells[at*b.quantities:]
	copy(cells[b.quantities:], cells)
	clear(cells[:b.quantities])
}

func (b *Bins) widen() {
	b.shift++
	kept, q := 0, b.quantities
	for i, covered := range b.covered {
		if kept > 0 && b.key(covered.To) == b.key(b.covered[kept-1].To) {
			b.covered[kept-1] = b.covered[kept-1].Hull(covered)
			for j := range q {
				b.cells[(kept-1)*q+j].merge(b.cells[i*q+j])
			}
			continue
		}
		b.covered[kept] = covered
		copy(b.cells[kept*q:][:q], b.cells[i*q:])
		kept++
	}
	b.covered, b.cells = b.covered[:kept], b.cells[:kept*q]
}

// Shrink lowers the limit and gives back the memory.
func (b *Bins) Shrink(limit int) {
	for b.limit = limit; len(b.covered) > limit; {
		b.widen()
	}
	b.covered, b.cells = slices.Clone(b.covered), slices.Clone(b.cells)
	b.covered, b.cells = slices.Clip(b.covered), slices.Clip(b.cells)
}

// Len is the number of bins.
func (b *Bins) Len() int { return len(b.covered) }

// Covered is the time from the start of a bin's first reading to the end of its last.
func (b *Bins) Covered(bin int) Interval { return b.covered[bin] }

// Cell returns one quantity of one bin.
func (b *Bins) Cell(bin, quantity int) Cell { return b.cells[bin*b.quantities+quantity] }

// MeanOver is a quantity's mean in the bins whose middle lies in an interval.
func (b *Bins) MeanOver(i Interval, quantity int) float64 {
	var mean Mean
	first := sort.Search(len(b.covered), func(bin int) bool { return b.covered[bin].To >= i.From })
	for bin := first; bin < len(b.covered) && b.covered[bin].From <= i.To; bin++ {
		if middle := b.covered[bin].From + b.covered[bin].Length()/2; middle >= i.From && middle <= i.To {
			mean.Merge(b.Cell(bin, quantity).Mean)
		}
	}
	return mean.Value()
}

// Peak is a quantity's highest value, and the time that its bin covers.
func (b *Bins) Peak(quantity int) (peak float64, when Interval) {
	peak = math.NaN()
	for bin, covered := range b.covered {
		if c := b.Cell(bin, quantity); c.Known() && !(float64(c.Max) <= peak) {
			peak, when = float64(c.Max), covered
		}
	}
	return peak, when
}

// Width is the time that a bin stands for.
func (b *Bins) Width() int64 { return 1 << b.shift }

// EndOf is the latest time that falls into the same bin as t.
func (b *Bins) EndOf(t int64) int64 { return (b.key(t) + 1) << b.shift }
