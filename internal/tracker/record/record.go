// Package record is the tracker's loop: it polls the GPUs, sums the polls up
// in spans and queues their rows. Call New, Probe and Run, in that order.
//
// The schedule gives ticks. At each tick, a worker for each GPU asks the driver,
// and the loop adds the answers to each GPU's open span. A tick at a multiple of
// the interval closes the spans, which makes them rows. With the defaults, sixty
// ticks make one span.
package record

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"gputrack/internal/csvlog"
	"gputrack/internal/metric"
	"gputrack/internal/tracker/gpu"
	"gputrack/internal/tracker/host"
	"gputrack/internal/tracker/host/netcount"
	"gputrack/internal/tracker/logfile"
	"gputrack/internal/tracker/proc"
)

// Config says what to record.
type Config struct {
	Interval, Poll   time.Duration
	Duration, Rotate time.Duration // 0 for never
	Clock            Clock
	Phase            string // the present one; it may be set until Run is called

	Devices []gpu.Device
	Standby []gpu.Device // recorded only from when a tracked process appears on them
	// Arrivals returns the further ones of both kinds since its last call; it and Xids may be nil.
	Arrivals func() (devices, standby []gpu.Device)
	Xids     func() []gpu.Xid
	Metrics  metric.Selection
	Buffers  bool
	Network  func(time.Time) []netcount.Traffic // nil if it is not recorded

	// Select identifies a process and says whether it is tracked.
	Select func(pid int) (*proc.Process, bool)
	// InUse is called for each poll that finds a tracked process. It may be nil.
	InUse func()

	// ReadHost gives the host's side since its last call. It may be nil, and may block.
	ReadHost func(time.Time) host.Reading

	// TakeWork returns the latest report of work since its last call, if there is one.
	// It is given the poll's time, and may be nil. It must not block.
	TakeWork func(time.Time) csvlog.Work
	// EndNotes returns further remarks for the last rows. It may be nil, and must not block.
	EndNotes func() []string

	Host, Job, Rank string
	JobNodes        int // of the batch job, or of the step that the tracker runs in
	JobRestarts     string
	JobEnd          string
	Label           string
	TrackerID       string
	StartNote       string
	Simulated       bool
	Warn            func(string) // must not block
}

// Output is where rows go; *logfile.Log has the details.
type Output interface {
	Full(stream int) bool
	Append(stream int, rows []byte)
	Rotate(start time.Time)
	Flush() error
	Throttle() error
}

// The streams of an Output.
const (
	mainLog = iota
	samplesLog
	netLog
)

// The event tokens besides those in csvlog.
const (
	eventUnavailable  = "unavailable"
	eventEnergyReset  = "energy_reset"
	eventOverrun      = "buffer_overrun"
	eventCounterReset = "counter_reset"
	eventDropped      = "rows_dropped"
	eventPowerDropped = "power_dropped"
)

// Recorder records one run.
type Recorder struct {
	Config
	schedule  schedule
	workers   workerPool
	series    []*series
	network   *network
	host      *hostSide
	xids      *xidReader
	processes processCache
	writer    *csvlog.Writer
	out       Output
	virtual   bool
	now       time.Duration // the steady count of the tick in hand
	gapLimit  time.Duration // a longer time between two polls belongs to no span

	unreadable   []unreadable               // not yet told to the user
	newestShared map[sampleSource]time.Time // the latest sample written of each board that has MIG instances
	order        rowOrder
	dropped      dropCount
	ending       string // a token for the last rows

	// These are scratch space, which keeps a poll from allocating.
	poll poll
	rows csvlog.SpanRows
	line []byte
}

// New returns a Recorder that has not touched the GPUs yet.
func New(c Config) *Recorder {
	_, virtual := c.Clock.(*VirtualClock)
	r := &Recorder{
		Config:       c,
		schedule:     schedule{clock: c.Clock, grid: newGrid(c.Interval, c.Poll), duration: c.Duration},
		workers:      workerPool{inline: virtual},
		processes:    processCache{selectProcess: c.Select, known: map[int]*cachedProcess{}},
		writer:       csvlog.NewWriter(c.Metrics.Recorded),
		virtual:      virtual,
		newestShared: map[sampleSource]time.Time{},
		gapLimit:     max(3*c.Poll, time.Second),
	}
	r.host = newHostSide(r) // first, so that it is collected before the rows are made
	if c.Xids != nil {
		r.xids = newXidReader(r)
	}
	for i, device := range slices.Concat(c.Devices, c.Standby) {
		r.series = append(r.series, newSeries(r, device, i >= len(c.Devices)))
	}
	if c.Network != nil {
		r.network = newNetwork(r)
	}
	return r
}

// Streams describes the files that Run writes to.
func (r *Recorder) Streams() []logfile.Stream {
	streams := UnusedStreams()
	streams[mainLog].Header = r.writer.Header()
	if r.Buffers {
		streams[samplesLog].Header = csvlog.SampleHeader
	}
	if r.network != nil {
		streams[netLog].Header = csvlog.NetHeader
	}
	return streams
}

// UnusedStreams returns every file that a log can have, with none of them in use.
func UnusedStreams() []logfile.Stream {
	return []logfile.Stream{
		mainLog:    {Suffix: ".csv"},
		samplesLog: {Suffix: csvlog.SamplesSuffix},
		netLog:     {Suffix: csvlog.NetSuffix},
	}
}

// Run records until ctx is done or the duration is over, and calls started
// once the first rows are queued. The cause of ctx goes into the last note.
func (r *Recorder) Run(ctx context.Context, out Output, started func()) (Totals, error) {
	r.out = out
	first := r.schedule.first()
	nextRotation := first.steady + r.Rotate
	t := first
	err := r.pollAll(t, maxTimeout)
	started()
	for err == nil && !t.last {
		if r.Rotate > 0 && t.row {
			nextRotation = r.rotateIfDue(t, nextRotation)
		}
		t = r.schedule.next(ctx)
		timeout := min(maxTimeout, r.Poll/2)
		if t.last {
			t.Note = r.lastNote(t.Note)
			r.ending = endingOf(ctx)
			timeout = maxTimeout
		}
		err = r.pollAll(t, timeout)
		if t.Written != nil {
			t.Written(r.totals(t.steady - first.steady))
		}
	}
	r.warnOfLosses()
	return r.totals(t.steady - first.steady), err
}

// rotateIfDue returns when the next file is due.
func (r *Recorder) rotateIfDue(t tick, due time.Duration) time.Duration {
	// Without half a poll of slack, jitter would put a rotation off by a whole interval.
	overdue := t.steady + r.Poll/2 - due
	if overdue < 0 {
		return due
	}
	r.out.Rotate(t.at)
	for _, s := range r.series {
		s.introduced = false
	}
	if r.network != nil {
		clear(r.network.introduced)
	}
	periodsPassed := overdue/r.Rotate + 1
	return due + periodsPassed*r.Rotate
}

func (r *Recorder) warnOfLosses() {
	if r.dropped.total > 0 {
		r.Warn(fmt.Sprintf("%d rows were dropped in all", r.dropped.total))
	}
	for _, s := range r.series {
		if s.droppedPower > 0 {
			r.Warn(fmt.Sprintf("%v: %s", s.info, s.droppedPowerNote()))
		}
	}
}

// Note puts a remark into each GPU's next row. It is for the loop's goroutine, on which Config.Select runs.
func (r *Recorder) Note(note string) {
	for _, s := range r.series {
		s.remarks.add("", note)
	}
}

// startEvents are the tokens of a series' first row in a file.
func (r *Recorder) startEvents() []string {
	if r.Simulated {
		return []string{csvlog.EventStart, csvlog.EventSimulated}
	}
	return []string{csvlog.EventStart}
}

func (r *Recorder) lastNote(reason string) string {
	notes := []string{reason}
	// A virtual run is the same every time, and its cost says nothing.
	if !r.virtual {
		notes = append(notes, fmt.Sprintf("the tracker used %.3f s of CPU time", cpuTime().Seconds()))
	}
	if r.EndNotes != nil {
		notes = append(notes, r.EndNotes()...)
	}
	return strings.Join(notes, "; ")
}
