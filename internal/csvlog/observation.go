package csvlog

import "fmt"

// grouper joins adjacent rows into observations.
type grouper struct {
	observe func([]Record) error
	open    []Record // the last observation of a batch, which the next batch may go on with
}

func (g *grouper) take(records []Record) error {
	for len(records) > 0 && len(g.open) > 0 && continues(g.open, &records[0]) {
		g.open, records = append(g.open, records[0].clone()), records[1:]
		if len(g.open) > MaxRowsAtOnce {
			return tooManyProcesses(&g.open[0])
		}
	}
	if len(records) == 0 {
		return nil
	}
	if err := g.flush(); err != nil {
		return err
	}
	start := 0
	for i := 1; i < len(records); i++ {
		if records[i].Labels.subject == records[start].Labels.subject && continues(records[start:i], &records[i]) {
			if i-start == MaxRowsAtOnce {
				return tooManyProcesses(&records[start])
			}
			continue
		}
		if err := g.observe(records[start:i]); err != nil {
			return err
		}
		start = i
	}
	for i := range records[start:] {
		g.open = append(g.open, records[start+i].clone())
	}
	return nil
}

func tooManyProcesses(r *Record) error {
	return &Problem{Line: r.Line, Cause: fmt.Errorf("begins more than the limit of %d processes on one GPU at once", MaxRowsAtOnce)}
}

func (g *grouper) flush() error {
	open := g.open
	if g.open = g.open[:0]; len(open) == 0 {
		return nil
	}
	return g.observe(open)
}

// continues reports whether r is one more process of an observation. The
// Python tracker and nvidia-smi stamp each row of a round separately, so there
// a round ends when a PID comes again or too much time has passed.
func continues(rows []Record, r *Record) bool {
	first, a, b := &rows[0], rows[0].Labels, r.Labels
	l := b.Layout
	if a.GPU != b.GPU || !l.Processes || a.MIG != b.MIG || a.Host != b.Host || a.Layout.header != l.header {
		return false
	}
	apart := distance(r.Time, first.Time)
	// Only pmon repeats its header in mid-round.
	if apart > 0 && l.Spans || apart >= l.skew || r.AfterHeader && l.delimiter != blanks {
		return false
	}
	if !l.NamesGPU && l.Timed && apart == 0 {
		return true // a PID that comes again is on another GPU
	}
	if a.PID == NoPID || b.PID == NoPID {
		// Only the time tells such rounds apart. A row without memory is an idle GPU's.
		return l.Timed && apart < maxSkewWithoutPIDs && first.Value(ProcessMemory)+r.Value(ProcessMemory) >= 0
	}
	// A span's rows come again from their start or, after a sort, one by one; so long lists need no search.
	const searched = 256
	for i := range min(len(rows), searched) {
		if rows[i].Labels.PID == b.PID || rows[len(rows)-1-i].Labels.PID == b.PID {
			return false
		}
	}
	return true
}

// maxSkewWithoutPIDs is how far apart nvidia-smi stamps the processes of one round, in microseconds.
const maxSkewWithoutPIDs = 5000
