package observe

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"gputrack/internal/csvlog"
	"gputrack/internal/input"
	"gputrack/internal/metric"
	"gputrack/internal/stats"
)

// MaxDevices is far above real use, and bounds memory.
const MaxDevices = 16384

// Options says how rows become observations.
type Options struct {
	csvlog.Options
	Scope    Scope
	Zone     int32              // the offset of logs that have none, or NoZone
	Excludes func(*Labels) bool // may be called from several goroutines
	Progress io.Writer          // gets a copy of the stored bytes as they are read
}

// File is a file, and what reading it has shown.
type File struct {
	*input.File
	Kind    csvlog.Kind
	Rows    Period // from its first row to its last
	Outcome csvlog.Outcome

	Unzoned, Zoned bool // it has times without a zone, and with one
	UntimedRounds  bool // it has no times, and several processes on a GPU
}

// Reader reads files one after another.
type Reader struct {
	csvlog.Reader
	options    *Options
	perProcess bool // one of the metrics is
	throttling int  // its place among the metrics, or -1

	file      *File
	series    map[Device]int
	ends      []int64 // of each series' latest span
	layout    *csvlog.Layout
	log       *Log
	labels    []*Labels // by csvlog.Labels.Slot, less firstSlot
	firstSlot int
	spare     *Observation
}

// NewReader returns a reader with these options.
func NewReader(options *Options) *Reader {
	r := &Reader{options: options, spare: &Observation{}, firstSlot: 1}
	r.Options = options.Options
	r.LastPolls = options.Scope == WholeGPU
	if options.Scope != WholeGPU {
		r.Skip = []csvlog.Field{csvlog.GPUMemoryMean, csvlog.GPUMemoryStd}
	}
	r.perProcess = slices.ContainsFunc(options.Metrics, func(m metric.Metric) bool { return m.PerProcess })
	r.throttling = slices.IndexFunc(options.Metrics, func(m metric.Metric) bool { return m.Name == metric.Throttling.Name })
	return r
}

// Receiver takes an observation for good, and gives back one to fill next, which may be the same.
type Receiver func(*Observation) (*Observation, error)

// Rows calls take with the adjacent rows of one GPU at one time.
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

// Read hands over a file's observations in the file's order.
func (r *Reader) Read(f *File, receive Receiver) error {
	r.file, r.series, r.ends, f.Rows = f, map[Device]int{}, r.ends[:0], Never
	r.forgetLabels()
	return r.Rows(f, func(rows []csvlog.Record) (err error) {
		o, first := r.spare, &rows[0]
		if o.Labels, err = r.labelsOf(first); err != nil || o.Labels == nil {
			return err
		}
		r.place(o, rows)
		if err := r.fill(o, rows); err != nil {
			return err
		}
		if r.spare, err = receive(o); err != nil {
			r.spare = &Observation{}
		}
		return err
	})
}

// place puts an observation on the clock that all logs share.
func (r *Reader) place(o *Observation, rows []csvlog.Record) {
	first, f := &rows[0], r.file
	at := first.Time
	o.Offset, o.AfterHeader = first.Offset, first.AfterHeader
	if at == NoTime {
		o.Interval, f.UntimedRounds = stats.Interval{From: at, To: at}, f.UntimedRounds || len(rows) > 1
		return
	}
	if o.Offset != NoZone {
		f.Zoned = true
	} else {
		f.Unzoned, o.Offset = true, r.options.Zone
		at -= Ahead(o.Offset)
	}
	o.Interval = stats.Interval{From: at, To: at}
	f.Rows.Include(stats.Interval{From: at, To: at + rows[len(rows)-1].Time - first.Time}, o.Offset)
	if !o.Spans {
		return
	}
	o.From -= int64(orElse(first.Value(csvlog.Span), 0)*float64(stats.Second) + 0.5)
	if o.AfterHeader {
		clear(r.ends)
	}
	// The spans of one log adjoin, though a spreadsheet may have rounded their times.
	if end := r.ends[o.Series]; end != o.From && max(end-o.From, o.From-end) < min(stats.Second, o.Length()/2) {
		o.From = end
	}
	r.ends[o.Series] = at
}

// maxLabels bounds memory when processes keep changing.
const maxLabels = 1 << 14

func (r *Reader) forgetLabels() {
	r.firstSlot += len(r.labels)
	r.labels = r.labels[:0]
}

// labelsOf returns nil for a row that is not about a GPU.
func (r *Reader) labelsOf(row *csvlog.Record) (*Labels, error) {
	if slot := row.Labels.Slot - r.firstSlot; slot >= 0 {
		return r.labels[slot], nil
	}
	if len(r.labels) == maxLabels {
		r.forgetLabels()
	}
	labels := r.newLabels(row.Labels)
	if len(r.series) > MaxDevices {
		return nil, &csvlog.Problem{Line: row.Line, Cause: fmt.Errorf("goes past the limit of %d different GPUs", MaxDevices)}
	}
	row.Labels.Slot, r.labels = r.firstSlot+len(r.labels), append(r.labels, labels)
	return labels, nil
}

func (r *Reader) newLabels(from *csvlog.Labels) *Labels {
	layout := from.Layout
	if len(r.series) == 0 {
		r.file.Kind = layout.Kind
	}
	if layout.Kind != csvlog.GPULog || from.GPU == "" && layout.NamesGPU {
		return nil
	}
	if layout != r.layout {
		r.layout, r.log = layout, &Log{
			Source: layout.Source, Scope: cmp.Or(r.options.Scope, WholeGPU), Spans: layout.Spans,
			HasProcesses: layout.Processes, HasPower: layout.HasPower(), HasLow: !layout.Spans,
		}
		if r.options.Scope == DefaultScope && layout.Processes {
			r.log.Scope = Tracked
		}
		r.log.HasLow = r.log.HasLow || r.log.Scope == Tracked && layout.Has(csvlog.TrackedMin)
	}
	l := &Labels{
		Device: Device{Board{ID: from.GPU}, from.MIG}, Log: r.log, Host: from.Host, Index: from.Index, Model: from.Model,
		Job: from.Job, Label: from.Label, Rank: from.Rank, Phase: from.Phase, PID: from.PID, Process: from.Process, User: from.User,
		Events: eventsOf(from),
	}
	if !from.HasUUID {
		l.Device.Board = Board{from.GPU, r.file.Unpacked(), from.Host, from.Model}
	}
	if _, known := r.series[l.Device]; !known {
		r.series[l.Device], r.ends = len(r.ends), append(r.ends, 0)
	}
	l.Series, l.Excluded = r.series[l.Device], r.options.Excludes != nil && r.options.Excludes(l)
	return l
}
