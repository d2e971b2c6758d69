package observe

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"gputrack/internal/csvlog"
	"gputrack/internal/metric"
	"gputrack/internal/reader/foreign"
	"gputrack/internal/reader/input"
)

const (
	// MaxDevices is far above real use, and bounds memory.
	MaxDevices = 16384
	// batchSize is small enough for a batch to stay in the processor's cache.
	batchSize = 32
)

// Options says how rows become observations.
type Options struct {
	foreign.Options
	Scope    Scope
	Zone     int32 // Logs without a zone get this offset, unless it is NoZone.
	Filter   Filter
	Progress io.Writer // It gets a copy of the stored bytes as they are read.

	// WholeMemory also reads all memory in use where the scope is Tracked. That takes time, and few logs need it.
	WholeMemory bool
}

// File is a file, and what reading it has shown.
type File struct {
	*input.File
	Kind    csvlog.Kind
	Rows    Period // It reaches from the first row to the last.
	Outcome csvlog.Outcome
	Names   map[Name]bool // The file offers these for the Filter's criteria.

	ImpossiblePower ImpossiblePower
	owners          map[ownerKey]*owner

	Unzoned, Zoned bool // It has times without a zone, and times with one.
	UntimedRounds  bool // It has no times, and several processes on a GPU.
}

// Reader reads files one after another, and keeps its buffers between them.
type Reader struct {
	foreign.Reader
	options *Options

	// hasProcessMetrics is set if any requested metric has a value for each process.
	hasProcessMetrics bool
	// These are places in Options.Metrics, or -1.
	throttling, temperature int
	// wantsDetails is set if even a row of the narrowest log has something for addDetails.
	wantsDetails bool

	// The rest is about the file that is being read.
	file         *File
	rule         *JoinRule
	series       map[Device]int
	accumulators []*accumulator // They are indexed by Labels.Series.
	capabilities *Capabilities
	subjects     []*subject // They are indexed by csvlog.Labels.Slot less firstSlot.
	firstSlot    int
	places       map[Labels]int // This gives the place in subjects for labels without events.
	further      []*Labels      // These are the labels of the latest row's lines after the first.
	batch        []*Observation
	yield        func([]*Observation, error) bool
	batchNumber  int
}

// NewReader returns a reader with these options.
func NewReader(options *Options) *Reader {
	placeOf := func(name string) int {
		return slices.IndexFunc(options.Metrics, func(m metric.Metric) bool { return m.Name == name })
	}
	r := &Reader{
		options:           options,
		hasProcessMetrics: slices.ContainsFunc(options.Metrics, func(m metric.Metric) bool { return m.PerProcess }),
		throttling:        placeOf(metric.Throttling.Name),
		temperature:       placeOf("temp"),
		firstSlot:         1,
		places:            map[Labels]int{},
	}
	r.Options = options.Options
	r.LastPolls = options.WholeMemory || options.Scope == WholeGPU
	r.wantsDetails = r.LastPolls || r.hasProcessMetrics || r.throttling >= 0
	if !r.LastPolls {
		r.Skip = []csvlog.Field{csvlog.GPUMemoryMean, csvlog.GPUMemoryStd}
	}
	if r.temperature < 0 {
		r.Skip = append(r.Skip, csvlog.TemperatureMax)
	}
	return r
}

// Rows calls take with the adjacent lines of one GPU at one time.
func (r *Reader) Rows(f *File, take func([]csvlog.Record) error) error {
	progress := r.options.Progress
	if progress == nil || r.Peek {
		progress = io.Discard
	}
	return f.Read(progress, func(text io.Reader) (err error) {
		if f.Outcome, err = r.Reader.Read(text, take); err != nil {
			return fmt.Errorf("%s %w", f.Name, err)
		}
		return nil
	})
}

// Batches is a sequence of observations, of which the last batch may come with an error.
// The caller owns the observations, but the slice is valid only until it asks for the next.
type Batches = iter.Seq2[[]*Observation, error]

var (
	errStopped        = errors.New("no more batches are wanted")
	errTooManyDevices = fmt.Errorf("goes past the limit of %d different GPUs", MaxDevices)
)

// Read returns a file's observations. Those of each device come in the file's order.
func (r *Reader) Read(f *File, rule *JoinRule) Batches {
	return func(yield func([]*Observation, error) bool) {
		r.reset(f, rule)
		r.yield = yield
		err := r.Rows(f, r.addRow)
		if !errors.Is(err, errStopped) {
			r.emitAll()
			yield(r.batch, err)
		}
	}
}

// yieldBatch hands the batch to the caller of Read, and begins the next.
func (r *Reader) yieldBatch() error {
	if !r.yield(r.batch, nil) {
		return errStopped
	}
	r.batch = r.batch[:0]
	r.batchNumber++
	return nil
}

func (r *Reader) reset(f *File, rule *JoinRule) {
	f.Rows = Never
	f.ImpossiblePower = ImpossiblePower{}
	r.file = f
	r.rule = rule
	r.series = map[Device]int{}
	r.accumulators = r.accumulators[:0]
	r.batch = r.batch[:0]
	r.forgetLabels()
}

// addRow adds the lines of one GPU at one time to that GPU's observation, or begins another with them.
func (r *Reader) addRow(lines []csvlog.Record) error {
	first := &lines[0]
	var s *subject
	// Most rows have one line, with labels that have been seen before.
	if slot := first.Labels.Slot - r.firstSlot; slot >= 0 && len(lines) == 1 {
		s = r.subjects[slot]
	} else {
		s = r.readLabels(lines)
		if len(r.accumulators) > MaxDevices {
			return &csvlog.Problem{Line: first.Line, Cause: errTooManyDevices}
		}
		if mayBeSeveralGPUs(lines) {
			return &csvlog.Problem{Line: first.Line, Cause: errSeveralPowers}
		}
	}
	if s == nil {
		return nil
	}
	// Another log may begin here, and all of the one before must come first.
	if first.AfterHeader || s.hasEvents {
		r.emitAll()
	}
	if first.AfterHeader && s.spans {
		for _, a := range r.accumulators {
			a.spanEnd = 0
		}
	}

	if s.spans {
		r.addSpan(s, lines)
	} else {
		r.addPoll(s, lines)
	}
	if a := s.accumulator; a.To >= a.until {
		r.emit(a)
	}
	if len(r.batch) >= batchSize {
		return r.yieldBatch()
	}
	return nil
}

// allowJoining applies the join rule to an observation that has just begun.
//
// The caller of Read learns a device's usual step from the observations, and so the rule lags by a batch.
// For example, polls come each second, and then one after a minute. That may be a gap or a new
// interval. So that poll and the device's others in this batch stay apart, until the rule has caught up.
func (r *Reader) allowJoining(a *accumulator) {
	o := a.Observation
	if o.Series >= len(r.rule.Series) || o.To == NoTime {
		return
	}
	series := r.rule.Series[o.Series]
	step := o.To - a.emittedTo
	if !o.Spans && (o.AfterHeader || step <= 0 || step > series.MaxStep) {
		a.joinsFromBatch = r.batchNumber + 1
	}
	// The first span after a break has no reading of the energy counter to count from.
	afterBreak := o.Spans && o.From != a.emittedTo
	if afterBreak || r.batchNumber < a.joinsFromBatch || o.Events != nil || r.hasProcessMetrics {
		return
	}
	a.until = r.rule.limit(o, series)
	a.maxStep = series.MaxStep
}

// emit moves an accumulator's observation, if it has one, into the batch.
func (r *Reader) emit(a *accumulator) {
	if a.Observation == nil {
		return
	}
	r.finish(a)
	r.batch = append(r.batch, a.Observation)
	a.emittedTo = a.To
	a.Observation = nil
	a.kind = kind{}
}

func (r *Reader) emitAll() {
	for _, a := range r.accumulators {
		r.emit(a)
	}
}
