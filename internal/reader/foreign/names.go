package foreign

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gputrack/internal/csvlog"
)

const (
	lookAhead    = 512  // A real GPU's name comes again within so many rows. Twice as many are waited for.
	maxKnownGPUs = 1024 // Beyond so many, names are not checked.
)

// nameFilter is a csvlog.Stage that does two jobs, which both need the rows on
// either side of a line.
//
// It keeps a name that two writers have torn from becoming a GPU of its own. A
// name is confirmed when it comes again. One that does not, and looks like a
// damaged form of a confirmed name, is dropped with its row:
//
//	0, NVIDIA A100, 50 W
//	0, NVIDIA A1DIA A100, 51 W    dropped
//	0, NVIDIA A100, 52 W
//
// It also turns the driver's message about a lost GPU into a mark on that GPU's
// last row. So the latest rows are always held back, in case a message follows.
// While a name or a message is in doubt, all rows are.
type nameFilter struct {
	next      csvlog.Stage
	skipped   *csvlog.Problems
	gpus      []*knownGPU
	held      []csvlog.Record
	rows      int // how many have come
	holdUntil int // Up to this row, a message or an unconfirmed name may be among the held rows.
}

// knownGPU is a name that has been seen.
type knownGPU struct {
	*csvlog.Labels
	confirmed bool
	lastRow   int // where it was last seen, until it is confirmed
}

// lookBack is how many rows hold each GPU's latest.
func (f *nameFilter) lookBack() int { return min(2*len(f.gpus), lookAhead) }

func (f *nameFilter) Take(records []csvlog.Record) error {
	for i := range records {
		if l := records[i].Labels; !l.Checked {
			f.check(l, f.rows+i)
		}
	}
	isSure := f.rows >= f.holdUntil
	f.rows += len(records)
	if sound := len(records) - f.lookBack(); sound > 0 && isSure {
		if err := f.release(len(f.held)); err != nil {
			return err
		}
		if err := f.next.Take(records[:sound]); err != nil {
			return err
		}
		records = records[sound:]
	}
	for i := range records {
		f.held = append(f.held, records[i].Clone())
	}
	if len(f.held) >= 3*lookAhead {
		return f.release(len(f.held) - 2*lookAhead)
	}
	return nil
}

func (f *nameFilter) Flush() error {
	if err := f.release(len(f.held)); err != nil {
		return err
	}
	return f.next.Flush()
}

// isOurs reports whether the tracker wrote the rows. It writes whole lines, and an event for a lost GPU.
func isOurs(l *csvlog.Layout) bool { return l.Spans || l.Kind != csvlog.GPULog }

// check notes the names of a row.
func (f *nameFilter) check(l *csvlog.Labels, row int) {
	g := f.find(l)
	if g == nil && !isOurs(l.Layout) && !l.Message {
		f.completeNames(l)
		g = f.find(l)
	}
	switch {
	case l.Message:
	case isOurs(l.Layout), g == nil && len(f.gpus) == maxKnownGPUs:
		l.Checked = true
	case g == nil:
		f.gpus = append(f.gpus, &knownGPU{Labels: l, lastRow: row})
	case g.confirmed || row-g.lastRow <= 2*lookAhead:
		g.confirmed, l.Checked = true, true
	default:
		g.lastRow = row
	}
	if !l.Checked {
		f.holdUntil = row + 2*lookAhead
	}
}

// completeNames helps a GPU in trouble, which may not tell its UUID or its model.
func (f *nameFilter) completeNames(l *csvlog.Labels) {
	// Another tool's table in the same file may have no name in common with this one.
	isStranger := func(g *knownGPU) bool { return g.Layout.Text != l.Layout.Text && (l.Index == "" || g.Index == "") }
	candidates := slices.DeleteFunc(f.candidatesFor(l), isStranger)
	if len(candidates) != 1 || !l.Layout.NamesGPU {
		return
	}
	g := candidates[0]
	l.Model = cmp.Or(l.Model, g.Model)
	if !l.HasUUID && (g.HasUUID || l.Index == "") {
		l.GPU, l.HasUUID = g.GPU, g.HasUUID
		l.Index = g.Index
	}
}

// find returns the GPU of exactly these names, or nil.
func (f *nameFilter) find(l *csvlog.Labels) *knownGPU {
	for _, g := range f.gpus {
		if g.GPU == l.GPU && g.Host == l.Host && g.Model == l.Model && !l.Message {
			return g
		}
	}
	return nil
}

// candidatesFor returns the known GPUs that none of the names in l rules out.
func (f *nameFilter) candidatesFor(l *csvlog.Labels) (candidates []*knownGPU) {
	agree := func(a, b string) bool { return a == "" || b == "" || strings.EqualFold(a, b) }
	// The domain before the bus has four digits or eight.
	bus := func(id string) string { return id[max(0, len(id)-len("0000:00:00.0")):] }
	for _, g := range f.gpus {
		otherUUID := g.HasUUID && l.HasUUID && g.GPU != l.GPU
		samePlace := agree(g.Host, l.Host) && agree(g.Index, l.Index) && agree(bus(g.BusID), bus(l.BusID))
		if samePlace && !otherUUID && agree(g.Model, l.Model) {
			candidates = append(candidates, g)
		}
	}
	return candidates
}

// release passes on the first n of the held rows, without the messages and the torn names.
func (f *nameFilter) release(n int) error {
	// A message further down may be about one of these rows. Once handled, it is no longer Lost.
	for i := range min(len(f.held), n+lookAhead) {
		if r := &f.held[i]; r.Labels.Message && r.Lost {
			f.markLost(i)
			r.Lost = false
		}
	}
	kept := f.held[:0]
	for _, r := range f.held[:n] {
		if r.Labels.Message {
			continue
		}
		if err := f.settleName(r.Labels); err != nil {
			f.skipped.Add(r.Line, err)
		} else {
			kept = append(kept, r)
		}
	}
	err := f.next.Take(kept)
	f.held = slices.Delete(f.held, 0, n)
	return err
}

// settleName ends the doubt about a row's name. It returns an error if that is a damaged form of a confirmed name.
func (f *nameFilter) settleName(l *csvlog.Labels) error {
	const uuidLength, busIDLength = 40, 16
	if l.Checked || isOurs(l.Layout) {
		return nil
	}
	own := f.find(l)
	for _, g := range f.gpus {
		if !g.confirmed || own != nil && own.confirmed {
			continue
		}
		torn, whole := l.GPU, g.GPU
		fixedLength := len(g.GPU) == uuidLength || len(g.GPU) == busIDLength && g.GPU == g.BusID
		if sameID := l.GPU != "" && g.GPU == l.GPU && g.Host == l.Host; sameID && l.Model != "" {
			torn, whole = l.Model, g.Model
		} else if !fixedLength || g.HasUUID != l.HasUUID || len(g.GPU) == len(l.GPU) {
			continue
		}
		f.gpus = slices.DeleteFunc(f.gpus, func(other *knownGPU) bool { return other == own })
		return fmt.Errorf("names a GPU %q that no row near it has, unlike %q, as when two writers tear a line", torn, whole)
	}
	return nil
}

// markLost marks the last answer of the GPU that the message in f.held[at] is
// about. Where that could be several, it is those that the next round lacks.
func (f *nameFilter) markLost(at int) {
	lost := f.candidatesFor(f.held[at].Labels)
	if len(lost) > 1 {
		answered := map[*knownGPU]bool{}
		for _, r := range f.held[at+1 : min(len(f.held), at+2*lookAhead)] {
			g := f.find(r.Labels)
			if g != nil && answered[g] && !g.Layout.Processes {
				break // The round after the next has begun.
			}
			answered[g] = true
		}
		lost = slices.DeleteFunc(lost, func(g *knownGPU) bool { return answered[g] })
	}
	// A GPU's last answer is one row, or one for each process.
	last := map[*knownGPU]*csvlog.Record{}
	for i := at - 1; i >= max(0, at-f.lookBack()); i-- {
		r := &f.held[i]
		g := f.find(r.Labels)
		if !slices.Contains(lost, g) {
			continue
		}
		last[g] = cmp.Or(last[g], r)
		samePoll := g.Layout.Processes && csvlog.Distance(r.Time, last[g].Time) < g.Layout.Skew.Microseconds()
		if r == last[g] || samePoll {
			r.Lost = true
		}
	}
}
