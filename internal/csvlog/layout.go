package csvlog

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gputrack/internal/metric"
)

// Layout is what one header says of the rows below it.
type Layout struct {
	Kind      Kind
	Source    string // where the readings come from, in words
	Processes bool   // rows are processes rather than whole GPUs
	Spans     bool   // rows sum up a span of polls rather than being one
	Timed     bool
	NamesGPU  bool

	header    string
	delimiter byte
	columns   []column // a column that is not wanted is ignored
	skew      int64    // how far apart the processes of one poll are stamped at most
	given     *header  // by --columns
	dated     bool     // the time of a row is that of the line from date(1) above it
	clock     int      // the column that holds the time of day of the stamp, or -1
	unread    error    // why the rows are not read, if the header tells nothing of a GPU
	hasUnix   bool
	fields    uint64                // the set of fields below firstMetric that have a column
	unknowns  []float64             // a record's values before any cell is read
	width     int                   // of a record's values; fallbacks have slots beyond it
	fallbacks []fallback            // in order of preference
	usable    func(*Record) float64 // where GPUMemoryUsable follows from other columns
	steps     *step                 // the fast path's plan; nil where there is none
	plainRows bool                  // a row has a stamp, and no value that depends on several cells
}

// Has reports whether the log has a column for f, which must not be a metric's.
func (l *Layout) Has(f Field) bool { return l.fields&(1<<f) != 0 }

// HasPower reports whether the log has a column for power.
func (l *Layout) HasPower() bool { return l.Has(Power) || l.Has(PowerMean) }

func (l *Layout) columnOf(r role) int {
	return slices.IndexFunc(l.columns, func(c column) bool { return c.role == r })
}

type fallback struct{ field, slot Field }

func newLayout(h *header, options *Options) (*Layout, error) {
	if len(h.columns) > MaxColumns {
		return nil, fmt.Errorf("the header has %d columns, and the limit is %d", len(h.columns), MaxColumns)
	}
	if h.err != nil {
		return nil, h.err
	}
	l := &Layout{
		Kind: h.kind, Source: h.Source, skew: h.Skew.Microseconds(), header: h.text, delimiter: h.delimiter, hasUnix: h.has(roleUnixTime),
		Timed: h.has(roleStamp) || h.has(roleUnixTime) || h.has(roleDate) || h.has(roleClock), given: h.given, clock: -1,
	}
	// A spreadsheet cuts a process's name at its commas, and gives the header empty cells to match.
	for slices.ContainsFunc(h.columns, func(c column) bool { return c.label == labelProcess }) && h.columns[len(h.columns)-1].name == "" && h.columns[len(h.columns)-1].role == ignored {
		h.columns = h.columns[:len(h.columns)-1]
	}
	l.dated, l.Timed = h.dated && !l.Timed, h.dated || l.Timed
	seen := map[column]bool{}
	for i, c := range h.columns {
		switch {
		case c.role != roleDate && c.role != roleClock:
		case h.has(roleStamp):
			c = column{}
		case c.role == roleClock && h.has(roleDate):
			c, l.clock = column{}, i
		default:
			c.role = roleStamp
		}
		meaning := c
		meaning.name = ""
		if c.role == ignored || seen[meaning] {
			c = column{}
		}
		seen[meaning] = true
		l.note(c)
		l.columns = append(l.columns, c.ifWanted(options))
	}
	l.Spans = l.Timed && l.Has(Span) && (l.Has(Polls) || l.Kind == NetLog)
	for i, c := range l.columns {
		if l.Spans && c.summedIn != 0 && l.Has(c.summedIn) && !options.LastPolls && (c.field != GPUMemory || l.freeColumn() < 0) {
			l.columns[i] = column{}
		}
	}
	l.deriveUsable()
	l.placeValues()
	l.steps, l.plainRows = planSteps(l), l.Timed && !l.dated && !l.hasUnix && !l.Spans && l.fallbacks == nil && l.usable == nil
	return l, nil
}

// note records what the presence of c says about the rows.
func (l *Layout) note(c column) {
	switch {
	case c.role == roleNumber && c.metric == "":
		l.fields |= 1 << c.field
		l.Processes = l.Processes || c.field == ProcessMemory
	case c.role == roleLabel:
		l.Processes = l.Processes || c.label == labelPID
		l.NamesGPU = l.NamesGPU || c.namesGPU()
	}
}

// ifWanted returns c with its field set, or an ignored column.
func (c column) ifWanted(options *Options) column {
	switch {
	case c.role != roleNumber:
		return c
	case c.metric != "":
		i := slices.IndexFunc(options.Metrics, func(m metric.Metric) bool { return m.Name == c.metric })
		if i >= 0 {
			c.field = MetricField(i)
		} else if c.field == 0 {
			return column{}
		}
	case slices.Contains(options.Skip, c.field):
		return column{}
	}
	return c
}

func (l *Layout) freeColumn() int {
	return slices.IndexFunc(l.columns, func(c column) bool { return c.metric == freeMemory })
}

// deriveUsable finds the usable memory of a log without that column.
func (l *Layout) deriveUsable() {
	free := l.freeColumn()
	switch {
	case l.Has(GPUMemoryTotal) && l.Has(gpuMemoryReserved):
		l.usable = func(r *Record) float64 { return r.Value(GPUMemoryTotal) - r.Value(gpuMemoryReserved) }
	case l.Has(GPUMemory) && free >= 0 && !l.Has(GPUMemoryUsable):
		l.usable = func(r *Record) float64 {
			if r.Value(Span) > 0 { // its free memory may be from another poll than its last
				return unknown
			}
			return r.Value(GPUMemory) + r.Value(l.columns[free].field)
		}
	default:
		return
	}
	l.fields, l.width = l.fields|1<<GPUMemoryUsable, int(GPUMemoryUsable)+1
}

// placeValues sizes a record's values. Of several columns for one field, all
// but the preferred one get a slot of their own, so their order does not matter.
func (l *Layout) placeValues() {
	var numbers []*column
	for i := range l.columns {
		if c := &l.columns[i]; c.role == roleNumber {
			l.width, numbers = max(l.width, int(c.field)+1), append(numbers, c)
		}
	}
	slices.SortStableFunc(numbers, func(a, b *column) int { return cmp.Compare(a.fallback, b.fallback) })
	taken := map[Field]bool{}
	for _, c := range numbers {
		if taken[c.field] {
			l.fallbacks = append(l.fallbacks, fallback{c.field, Field(l.width + len(l.fallbacks))})
			c.field = l.fallbacks[len(l.fallbacks)-1].slot
		}
		taken[c.field] = true
	}
	l.unknowns = slices.Repeat([]float64{math.NaN()}, l.width+len(l.fallbacks))
}
