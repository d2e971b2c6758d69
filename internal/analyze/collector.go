package analyze

import (
	"fmt"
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
