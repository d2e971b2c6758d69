package analyze

import (
	"fmt"
	"math"
	"slices"

	"gputrack/internal/csvlog"
	"gputrack/internal/stats"
)

// collector takes the observations of all logs, in order.
type collector struct {
	request     *Request
	warnings    *warnings
	window      stats.Window
	assumedZone int32 // of logs without one; csvlog.NoZone if none has one

	tracks   map[trackKey]*track
	ordered  []*track
	boards   map[boardKey]*board
	targets  []target // by csvlog.Labels.Slot; the first is unused
	slots    map[target]int
	binLimit int
	groups   int

	logs      []Log
	logName   string
	logExtent extent
	headers   int // how many header lines have had rows below them
	covered   extent
	accepted  bool
	simulated bool
	phases    phaseList
	seen      seenLabels

	reading        reading
	withoutStreaks bool // for the test that they change nothing
}

// target is where rows with some labels go.
type target struct {
	track *track // nil if the GPU or the job is not selected
	share *share // nil if the phase is not selected
	scope Scope
	spans bool
}

func newCollector(request *Request, w *warnings) *collector {
	return &collector{
		request: request, warnings: w, window: request.Window, assumedZone: csvlog.NoZone,
		tracks: map[trackKey]*track{}, boards: map[boardKey]*board{}, slots: map[target]int{},
		targets: make([]target, 1), binLimit: binLimitFor(1), covered: noExtent,
	}
}

func (c *collector) beginLog(name string) {
	c.logName, c.logExtent = name, noExtent
	c.logs = append(c.logs, Log{Name: name})
}

func (c *collector) endLog() {
	for _, t := range c.ordered {
		t.endStreak(c)
	}
	log := &c.logs[len(c.logs)-1]
	log.First, log.Last = c.logExtent.first, c.logExtent.last
}

// instantOf puts a record's time on the clock that all logs share.
func (c *collector) instantOf(micros int64, offset int32) Instant {
	if offset == csvlog.NoZone && c.assumedZone != csvlog.NoZone && micros != csvlog.NoTime {
		return Instant{micros - int64(c.assumedZone)*stats.Second, c.assumedZone}
	}
	return Instant{micros, offset}
}

func (c *collector) inWindow(i stats.Interval, offset int32) bool {
	if offset == csvlog.NoZone {
		offset = 0
	}
	return c.window.Holds(i, int64(offset)*stats.Second)
}

// observe takes the rows of one GPU at one time.
func (c *collector) observe(rows []csvlog.Record) error {
	row := &rows[0]
	if row.Labels.Slot == 0 {
		if err := c.resolve(row.Labels); err != nil {
			return &csvlog.Problem{Line: row.Line, Cause: err}
		}
	}
	if t := c.targets[row.Labels.Slot].track; t != nil && len(rows) == 1 && t.header == c.headers && !row.AfterHeader && t.extendStreak(row) {
		return nil
	}
	return c.decide(rows)
}

// decide works out what an observation counts for, if anything.
func (c *collector) decide(rows []csvlog.Record) error {
	first, last := &rows[0], &rows[len(rows)-1]
	if c.assumedZone == csvlog.NoZone && first.Offset != csvlog.NoZone {
		// The survey of first rows found no zone, so this one is in mid-file.
		c.assumedZone = first.Offset
		c.warnings.once("%s has times without a zone before times with one; the former are taken as UTC", c.logName)
	}
	at := c.instantOf(first.Time, first.Offset)
	if at.Known() {
		c.logExtent.include(at.Micros, at.Micros+last.Time-first.Time, at.Offset)
	}
	if first.AfterHeader {
		c.headers++
	}
	to := &c.targets[first.Labels.Slot]
	t := to.track
	if t == nil {
		return nil
	}
	t.endStreak(c)
	if t.header != c.headers || first.Labels.Events != nil {
		t.noteBoundary(c, first.Labels)
	}
	t.observations++

	r := &c.reading
	r.Interval = stats.Interval{From: at.Micros, To: at.Micros}
	var span stats.Span
	if to.spans {
		r.readSpan(rows, to.scope)
		r.From -= microsOf(first.Value(csvlog.Span))
		span = stats.Span{Interval: r.Interval, Watts: r.power.mean, Counter: first.Value(csvlog.EnergyCounter), InUse: r.inUse}
	} else {
		r.readPoint(rows, to.scope)
	}
	if to.share == nil || !c.inWindow(r.Interval, at.Offset) {
		c.passOver(t, span, first, at)
		return nil
	}
	fresh := 1.0
	if at.Known() {
		if fresh = t.ledger.Fresh(r.Interval); fresh == 0 {
			t.noteDuplicate(c, rows)
			return nil
		}
		c.covered.include(r.From, at.Micros+last.Time-first.Time, at.Offset)
	}
	c.accepted = true
	if err := c.noteLabels(t, to.share, rows, r.Interval); err != nil {
		return &csvlog.Problem{Line: first.Line, Cause: err}
	}
	switch {
	case r.polls == 0:
		t.ledger.Missed(at.Micros)
		return nil
	case to.spans:
		t.ledger.AddSpan(&to.share.Usage, span)
		if t.Board != "" {
			c.addToBoard(t, to.share, span)
		}
		if fresh < 1 {
			r.polls = math.Round(r.polls * fresh)
		}
	case at.Known():
		t.ledger.AddPoint(stats.Point{Usage: &to.share.Usage, Time: at.Micros, Watts: r.power.mean, InUse: r.inUse})
	}
	if r.polls > 0 {
		t.add(c, to, rows, r)
	}
	if len(rows) == 1 && at.Known() {
		t.startStreak(c, to, first, r)
	}
	return nil
}

// passOver takes what a span outside the selection still tells: where the
// energy counter stood, and any fault that falls inside the window.
func (c *collector) passOver(t *track, span stats.Span, first *csvlog.Record, at Instant) {
	if !first.Labels.Layout.Spans {
		return
	}
	t.ledger.Pass(span)
	if t.Board != "" {
		c.passOverBoard(t, span)
	}
	if c.inWindow(stats.Interval{From: at.Micros, To: at.Micros}, at.Offset) && len(c.request.Phases) == 0 {
		c.seen.spanCutByWindow = true
		t.noteFaults(first.Labels, at.Micros)
	}
}

// resolve finds the target for labels that are new to the collector.
func (c *collector) resolve(l *csvlog.Labels) error {
	c.seen.add(l, c.request)
	c.simulated = c.simulated || isSimulated(l)
	key := target{scope: c.request.Scope, spans: l.Layout.Spans}
	if key.scope == DefaultScope {
		if key.scope = WholeGPU; l.Layout.Processes {
			key.scope = Tracked
		}
	}
	if c.selects(l) {
		var err error
		if key.track, err = c.trackFor(l); err != nil {
			return err
		}
		if selected(c.request.Phases, l.Phase) {
			if key.share, err = c.shareFor(key.track, l); err != nil {
				return err
			}
		}
	}
	if c.slots[key] == 0 {
		c.slots[key] = len(c.targets)
		c.targets = append(c.targets, key)
	}
	l.Slot = c.slots[key]
	return nil
}

func (c *collector) selects(l *csvlog.Labels) bool {
	aboutGPU := l.Layout.Kind == csvlog.GPULog && (l.GPU != "" || !l.Layout.NamesGPU)
	return aboutGPU && selected(c.request.Jobs, l.Job) &&
		(len(c.request.GPUs) == 0 || slices.ContainsFunc(c.request.GPUs, func(s string) bool { return selectsGPU(s, l) }))
}

func selected(selection []string, name string) bool {
	return len(selection) == 0 || slices.Contains(selection, name)
}

func (c *collector) countGroup() error {
	if c.groups++; c.groups > MaxGroups {
		return fmt.Errorf("goes past the limit of %d groups for --by %s; select fewer with -g, -s or -e", MaxGroups, c.request.By)
	}
	return nil
}
