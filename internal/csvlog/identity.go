package csvlog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	lookAhead    = 512  // a GPU that is real comes again within so many
	maxKnownGPUs = 1024 // beyond these, names are believed
)

// identityFilter keeps a damaged name in another tool's log from becoming a GPU
// of its own, and finds the GPU that a message of the driver is about. Rows wait
// from a name's first sight until it comes again, and the latest always do, in
// case a message follows.
type identityFilter struct {
	next        stage
	skipped     *Problems
	allBelieved bool // of the rows that come next
	known       []*knownGPU
	held        []Record
	waiting     int // names and messages among them that are not settled
}

type knownGPU struct {
	*Labels
	rows     int // counted until it is believed
	believed bool
}

func (g *knownGPU) is(l *Labels) bool {
	return g.GPU == l.GPU && g.Host == l.Host && g.Model == l.Model
}

// lookBack is how many rows hold each GPU's latest. It is 0 for the tracker's logs.
func (f *identityFilter) lookBack() int { return min(2*len(f.known), lookAhead) }

func (f *identityFilter) take(records []Record) (err error) {
	for len(records) > 0 && err == nil {
		believed := 0
		if f.allBelieved && f.waiting == 0 {
			believed = len(records)
		}
		for f.waiting == 0 && believed < len(records) && records[believed].Labels.believed {
			believed++
		}
		if n := believed - f.lookBack(); n > 0 {
			if err = f.release(len(f.held)); err == nil {
				err = f.next.take(records[:n])
			}
			records = records[n:]
			continue
		}
		for range max(1, believed) {
			f.hold(records[0].clone())
			records = records[1:]
		}
		if len(f.held) >= 3*lookAhead {
			err = f.release(lookAhead)
		}
	}
	return err
}

func (f *identityFilter) hold(r Record) {
	f.held = append(f.held, r)
	l := r.Labels
	if l.message {
		f.waiting++
	}
	if l.believed || l.message {
		return
	}
	g := f.find(l)
	if g == nil {
		// A GPU in trouble may not tell its UUID or its model.
		if alike := f.alike(l); len(alike) == 1 && l.Layout.NamesGPU {
			if l.Model = cmp.Or(l.Model, alike[0].Model); !l.HasUUID && (alike[0].HasUUID || l.Index == "") {
				l.GPU, l.HasUUID, l.Index = alike[0].GPU, alike[0].HasUUID, alike[0].Index
			}
			g = f.find(l)
		}
	}
	switch {
	case g == nil && len(f.known) == maxKnownGPUs:
		l.believed = true
	case g == nil:
		f.known, f.waiting = append(f.known, &knownGPU{Labels: l, rows: 1}), f.waiting+1
	case !g.believed:
		g.rows, g.believed, f.waiting = g.rows+1, true, f.waiting-1
		fallthrough
	default:
		l.believed = true
	}
}

func (f *identityFilter) find(l *Labels) *knownGPU {
	for _, g := range f.known {
		if g.is(l) && !l.message {
			return g
		}
	}
	return nil
}

// alike returns the known GPUs that nothing in l tells apart from its own.
func (f *identityFilter) alike(l *Labels) (found []*knownGPU) {
	agree := func(a, b string) bool { return a == "" || b == "" || strings.EqualFold(a, b) }
	// The domain before the bus has four digits or eight.
	bus := func(id string) string { return id[max(0, len(id)-len("0000:00:00.0")):] }
	for _, g := range f.known {
		if agree(g.Host, l.Host) && agree(g.Index, l.Index) && agree(bus(g.busID), bus(l.busID)) && agree(g.Model, l.Model) &&
			(!g.HasUUID || !l.HasUUID || g.GPU == l.GPU) {
			found = append(found, g)
		}
	}
	return found
}

// tornFrom returns the name that a name which came only once is a damaged form of.
func (f *identityFilter) tornFrom(l *Labels) (torn, whole string) {
	const uuidLength, busIDLength = 40, 16
	for _, g := range f.known {
		switch {
		case g.rows < 2:
		case g.GPU == l.GPU && g.Host == l.Host && l.GPU != "" && l.Model != "":
			return l.Model, g.Model
		case g.HasUUID == l.HasUUID && len(g.GPU) != len(l.GPU) && (len(g.GPU) == uuidLength || len(g.GPU) == busIDLength && g.GPU == g.busID):
			return l.GPU, g.GPU
		}
	}
	return "", ""
}

// release passes on the first n rows.
func (f *identityFilter) release(n int) error {
	for i := range min(len(f.held), n+lookAhead) {
		if r := &f.held[i]; r.Labels.message && r.Lost {
			f.markLost(i)
			r.Lost, f.waiting = false, f.waiting-1
		}
	}
	kept := slices.DeleteFunc(f.held[:n], func(r Record) bool { return r.Labels.message || !r.Labels.believed && f.dropIfTorn(&r) })
	err := f.next.take(kept)
	f.held = slices.Delete(f.held, 0, n)
	return err
}

func (f *identityFilter) dropIfTorn(r *Record) bool {
	g := f.find(r.Labels)
	if g == nil || g.believed {
		return false
	}
	torn, whole := f.tornFrom(r.Labels)
	if g.believed, f.waiting = torn == "", f.waiting-1; !g.believed {
		f.known = slices.DeleteFunc(f.known, func(other *knownGPU) bool { return other == g })
		f.skipped.add(Problem{r.Line, fmt.Errorf("names a GPU %q that no row near it has, unlike %q, as when two writers tear a line", torn, whole)})
	}
	return !g.believed
}

// markLost marks the last answer of the GPU that a message is about. Where that
// could be several, it is those that the next round lacks.
func (f *identityFilter) markLost(message int) {
	gpus := f.alike(f.held[message].Labels)
	if len(gpus) > 1 {
		seen := map[*knownGPU]bool{}
		for _, r := range f.held[message+1:] {
			g := f.find(r.Labels)
			if g != nil && seen[g] && !g.Layout.Processes {
				break
			}
			seen[g] = true
		}
		gpus = slices.DeleteFunc(gpus, func(g *knownGPU) bool { return seen[g] })
	}
	for _, g := range gpus {
		var last *Record
		for i := message - 1; i >= max(0, message-f.lookBack()); i-- {
			if r := &f.held[i]; !r.Labels.message && g.is(r.Labels) && (last == nil || g.Layout.Processes && distance(r.Time, last.Time) < g.Layout.skew) {
				r.Lost, last = true, cmp.Or(last, r)
			}
		}
	}
}

func (f *identityFilter) flush() error {
	if err := f.release(len(f.held)); err != nil {
		return err
	}
	return f.next.flush()
}
