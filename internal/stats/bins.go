package stats

import (
	"math"
	"math/bits"
	"slices"
	"sort"
)

// Bins follows some quantities through time in bounded memory, without knowing
// how long the log is.
//
// Bins are aligned to the epoch, a power of two wide, and exist only where there
// is data. When there are too many, the width doubles and neighbours join. With a
// width of 1 and a limit of 4, readings that end at 1, 2, 3 and 7 fill the bins.
// One at 8 doubles the width, which leaves the bins (0, 2], (2, 4] and (6, 8].
//
// The most recent time can be exempt, so that the last minutes of a long run stay sharp.
type Bins struct {
	quantities int
	limit      int
	shift      uint  // The width is 1<<shift.
	lastKey    int64 // This is the key of the last bin, or unknownKey.

	// covered is the time that each bin's readings cover. Its end says which bin it is.
	covered []Interval
	// cells has a summary of each quantity for the first bin, then for the second, and so on.
	cells  []Summary
	packed []packedCell // It stands for cells after Pack.
	edges  []int64      // It stands for covered after Pack, if each bin begins where the one before it ends.

	recent   int64 // So much of the latest time stays in fine bins.
	fineFrom int64 // Bins after this time have the width 1<<FineShift.
}

// unknownKey is above any key, so that the next reading is inserted with care.
const unknownKey = math.MaxInt64

// FineShift makes bins of about a minute.
const FineShift = 26

// NewBins makes bins for so many quantities, of which at most limit exist. Those of the
// most recent time never get wider than about a minute; they must take less than 7/8 of the limit.
func NewBins(quantities, limit int, recent int64) *Bins {
	b := &Bins{quantities: quantities, limit: limit, recent: recent}
	b.Reset()
	return b
}

// Reset empties the bins and keeps their memory.
func (b *Bins) Reset() {
	b.shift = 10 // Bins start out about a millisecond wide.
	b.fineFrom = math.MaxInt64
	b.lastKey = unknownKey
	b.covered, b.cells = b.covered[:0], b.cells[:0]
	b.packed, b.edges = nil, nil
}

// EndOfBin rounds the end of a span up to a multiple of 1<<shift. A span that
// ends on the edge of a bin thus belongs to the bin that it lies in.
func EndOfBin(end int64, shift uint) int64 { return (end - 1) | (1<<(shift&63) - 1) + 1 }

// key returns the end of the bin for a reading that ends at this time.
func (b *Bins) key(end int64) int64 {
	if end > b.fineFrom {
		return EndOfBin(end, FineShift)
	}
	return min(EndOfBin(end, b.shift), b.fineFrom)
}

// Add takes in a summary of each quantity, for readings that cover this time.
func (b *Bins) Add(reading Interval, cells ...Summary) {
	// Readings mostly come in order, and so belong to the last bin or to a new one after it.
	switch key, n := b.key(reading.To), len(b.covered); {
	case key == b.lastKey:
		b.join(n-1, reading, cells)
	case key > b.lastKey && n < min(b.limit, cap(b.covered)):
		b.covered = append(b.covered, reading)
		b.cells = append(b.cells, cells...)
		b.lastKey = key
	default:
		b.insert(reading, cells)
		b.lastKey = b.key(b.covered[len(b.covered)-1].To)
	}
}

// insert is Add for any reading.
func (b *Bins) insert(reading Interval, cells []Summary) {
	b.unpack()
	key, n := b.key(reading.To), len(b.covered)
	bin := sort.Search(n, func(i int) bool { return b.key(b.covered[i].To) >= key })
	if bin < n && b.key(b.covered[bin].To) == key {
		b.join(bin, reading, cells)
		return
	}
	if n >= b.limit {
		b.widen()
		b.insert(reading, cells)
		return
	}
	if n == cap(b.covered) {
		b.resize(min(b.limit, max(4, 4*n))) // append would overshoot the limit, for each of many GPUs.
	}
	b.covered = slices.Insert(b.covered, bin, reading)
	b.cells = slices.Insert(b.cells, bin*b.quantities, cells...)
}

func (b *Bins) join(bin int, reading Interval, cells []Summary) {
	b.covered[bin] = b.covered[bin].Hull(reading)
	own := b.cells[bin*b.quantities:][:b.quantities]
	for i := range own {
		own[i].merge(&cells[i])
	}
}

func (b *Bins) resize(room int) {
	b.covered = append(make([]Interval, 0, room), b.covered...)
	b.cells = append(make([]Summary, 0, room*b.quantities), b.cells...)
}

// widen makes room. It first joins the fine bins that are no longer recent, and
// widens all bins only if that frees too few.
func (b *Bins) widen() {
	if b.recent > 0 && b.shift >= FineShift {
		wideUntil := b.fineFrom
		b.fineFrom = EndOfBin(b.covered[len(b.covered)-1].To-b.recent, FineShift)
		// The bins that were wide already stay as they are, but for the last of them.
		firstFine := sort.Search(len(b.covered), func(i int) bool { return b.covered[i].To > min(wideUntil, b.fineFrom) })
		b.compact(max(0, firstFine-1))
		if len(b.covered) < b.limit*7/8 {
			return
		}
	}
	b.shift = max(b.shift+1, min(b.firstShiftThatJoins(), FineShift))
	b.compact(0)
}

// firstShiftThatJoins returns the least shift at which two neighbours share a bin,
// which is the number of low bits in which their ends differ. It spares a log with
// long rows a dozen passes that would join nothing.
func (b *Bins) firstShiftThatJoins() uint {
	closest := uint64(math.MaxUint64)
	for i := 1; i < len(b.covered); i++ {
		closest = min(closest, uint64((b.covered[i-1].To-1)^(b.covered[i].To-1)))
	}
	return uint(bits.Len64(closest))
}

// compact joins the neighbours that have come to have the same key, from one bin on.
func (b *Bins) compact(first int) {
	last, q := first, b.quantities
	lastKey := b.key(b.covered[last].To)
	for i := first + 1; i < len(b.covered); i++ {
		covered, cells := b.covered[i], b.cells[i*q:][:q]
		key := b.key(covered.To)
		if key == lastKey {
			b.join(last, covered, cells)
			continue
		}
		last, lastKey = last+1, key
		b.covered[last] = covered
		copy(b.cells[last*q:], cells)
	}
	b.covered, b.cells = b.covered[:last+1], b.cells[:(last+1)*q]
	b.lastKey = unknownKey
}

// RaiseMax raises a quantity's peak in the last bin that begins before the end of an interval.
func (b *Bins) RaiseMax(when Interval, quantity int, peak float64) {
	bin := sort.Search(b.Len(), func(bin int) bool { return b.Covered(bin).From >= when.To }) - 1
	if bin >= 0 {
		b.unpack()
		b.cells[bin*b.quantities+quantity].RaiseMax(peak)
	}
}

// Shrink lowers the limit and gives back the memory.
func (b *Bins) Shrink(limit int) {
	if limit < b.limit {
		b.unpack()
		b.limit = limit
		for len(b.covered) > limit {
			b.widen()
		}
		b.resize(len(b.covered))
	}
}

// Len is the number of bins, of which nil has none.
func (b *Bins) Len() int {
	if b == nil {
		return 0
	}
	return max(len(b.covered), len(b.edges)-1)
}

// Covered is the time from the start of a bin's first reading to the end of its last.
func (b *Bins) Covered(bin int) Interval {
	if b.edges != nil {
		return Interval{From: b.edges[bin], To: b.edges[bin+1]}
	}
	return b.covered[bin]
}

// Cell returns one quantity of one bin.
func (b *Bins) Cell(bin, quantity int) Summary {
	if b.packed != nil {
		return b.packed[bin*b.quantities+quantity].summary()
	}
	return b.cells[bin*b.quantities+quantity]
}

// Mean returns the mean and the count of a Cell. It is much faster than to ask the cell, which has to be copied.
func (b *Bins) Mean(bin, quantity int) (mean, count float64) {
	if b.packed != nil {
		cell := b.Cell(bin, quantity)
		return cell.Mean(), cell.n
	}
	cell := &b.cells[bin*b.quantities+quantity]
	return cell.first + cell.sum/cell.n, cell.n
}

// Over sums up a quantity in the bins whose middle lies in an interval.
func (b *Bins) Over(i Interval, quantity int) (all Summary) {
	first := sort.Search(b.Len(), func(bin int) bool { return b.Covered(bin).To >= i.From })
	for bin := first; bin < b.Len() && b.Covered(bin).From <= i.To; bin++ {
		if middle := b.Covered(bin).Middle(); middle >= i.From && middle <= i.To {
			all.Merge(b.Cell(bin, quantity))
		}
	}
	return all
}

// Width is the time that a bin stands for.
func (b *Bins) Width() int64 { return 1 << b.shift }
