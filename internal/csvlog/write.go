package csvlog

import (
	"cmp"
	"math"
	"strings"
	"time"

	"gputrack/internal/metric"
)

// Summary describes the polls of one quantity within a span. As in all that
// is written, NaN is unknown and gives an empty cell.
type Summary struct{ Last, Min, Mean, Std, Max float64 }

// SpanRows is one span of one GPU: a row for each process, or one row if
// there is none.
type SpanRows struct {
	End    time.Time
	Length time.Duration
	Polls  int

	Host, Job, Rank           string // a process's own job and rank go before these
	Label                     string
	GPUIndex                  int
	GPUUUID, GPUName, MIGUUID string

	Processes      []ProcessRow
	OtherProcesses float64

	Tracked, Memory, Power, Util Summary
	CapacityMiB                  float64
	PowerLimitW                  float64
	EnergyJ                      float64
	Metrics                      []float64 // in the Writer's order
	UsableMiB, ModuleEnergyJ     float64   // neither can be 0, so that is unknown too
	HostValues                   metric.Values

	LastThrottle, SeenThrottle Throttle
	ThrottledPercent           float64 // NaN if the reasons are unknown

	Phase  string
	Events []string
	Note   string
}

// ProcessRow is the part of a row that belongs to its process.
type ProcessRow struct {
	PID                   int
	User, Name, Job, Rank string
	Live                  bool // it was there at the span's last poll
	Polls                 int
	Memory                Summary
	Metrics               []float64 // in the Writer's order; nil if none is known
}

// Writer turns spans into the lines of format 1.
type Writer struct {
	metrics []metric.Metric
	clock   stamper
	// Runs of cells that the rows of a span share, so that each is formatted once.
	when, whichGPU, figures cells
}

// NewWriter returns a Writer for spans with these metrics, which begin with
// those that every log has.
func NewWriter(metrics []metric.Metric) *Writer { return &Writer{metrics: metrics} }

// Header is the log's first line.
func (w *Writer) Header() string {
	header := strings.Join(Columns, ",")
	for _, m := range w.metrics {
		if !m.Always {
			header += "," + m.Column
		}
	}
	header += ",label,tracked_min_MiB,gpu_memory_usable_MiB,module_energy_counter_J"
	for _, m := range metric.All {
		if m.PerHost {
			header += "," + m.Column
		}
	}
	return header + "\n"
}

// AppendSpan appends the span's rows to dst.
func (w *Writer) AppendSpan(dst []byte, s *SpanRows) []byte {
	w.formatShared(s)
	if len(s.Processes) == 0 {
		nan := math.NaN()
		return w.appendRow(dst, s, &ProcessRow{Memory: Summary{nan, nan, nan, nan, nan}}, s.Note)
	}
	note := s.Note
	for i := range s.Processes {
		dst = w.appendRow(dst, s, &s.Processes[i], note)
		note = ""
	}
	return dst
}

func (w *Writer) formatShared(s *SpanRows) {
	w.when = w.when[:0].unixTime(s.End).seconds(s.Length).integer(s.Polls).text(s.Host)
	w.whichGPU = w.whichGPU[:0].integer(s.GPUIndex).text(s.GPUName).text(s.MIGUUID)
	c := w.figures[:0].
		number(s.Tracked.Mean).number(s.Tracked.Std).number(s.Tracked.Max).number(s.OtherProcesses).
		number(s.Memory.Last).number(s.Memory.Max).number(s.CapacityMiB).
		number(s.Power.Min).number(s.Power.Mean).number(s.Power.Std).number(s.Power.Max).number(s.PowerLimitW).
		number(s.Util.Mean)
	for i := range w.metrics {
		if w.metrics[i].Always {
			c = c.number(s.Metrics[i])
		}
	}
	w.figures = c.number(s.EnergyJ).text(s.SeenThrottle.String()).number(s.ThrottledPercent).
		text(s.Phase).text(strings.Join(s.Events, ListSeparator))
}

func (w *Writer) appendRow(c cells, s *SpanRows, p *ProcessRow, note string) []byte {
	job, rank, polls := s.Job, s.Rank, math.NaN()
	c = append(c, w.clock.local(s.End)...).text(s.GPUUUID)
	if p.Polls > 0 {
		job, rank, polls = p.Job, p.Rank, float64(p.Polls)
		c = c.integer(p.PID)
	} else {
		c = c.empty(1)
	}
	switch {
	case !p.Live:
		c = c.empty(5)
	case math.IsNaN(s.ThrottledPercent):
		c = c.number(p.Memory.Last).number(s.Power.Last).number(s.Util.Last).empty(2)
	default:
		c = c.number(p.Memory.Last).number(s.Power.Last).number(s.Util.Last).
			onOff(s.LastThrottle&ThrottleSWPowerCap != 0).onOff(s.LastThrottle&ThrottleHWSlowdown != 0)
	}
	c = append(c, w.when...).text(job).text(rank).text(p.User).text(p.Name)
	c = append(c, w.whichGPU...).number(p.Memory.Max)
	c = append(c, w.figures...).text(note).
		number(s.Memory.Mean).number(s.Memory.Std).number(polls).number(p.Memory.Mean).number(p.Memory.Std)
	for i := range w.metrics {
		if m := &w.metrics[i]; m.PerProcess && p.Metrics == nil {
			c = c.empty(1)
		} else if m.PerProcess {
			c = c.number(p.Metrics[i])
		} else if !m.Always {
			c = c.number(s.Metrics[i])
		}
	}
	c = c.text(s.Label).number(s.Tracked.Min).number(cmp.Or(s.UsableMiB, math.NaN())).number(cmp.Or(s.ModuleEnergyJ, math.NaN()))
	for i := range metric.All {
		if m := &metric.All[i]; m.PerHost {
			if value, known := s.HostValues[m.Name]; known {
				c = c.number(value)
			} else {
				c = c.empty(1)
			}
		}
	}
	return c.endLine()
}

// SampleRow is a line of the log of buffered samples.
type SampleRow struct {
	At                    time.Time
	Host, GPUUUID, Metric string
	Value                 float64
}

// AppendSample appends the row to dst.
func (w *Writer) AppendSample(dst []byte, r SampleRow) []byte {
	return append(cells(dst), w.clock.local(r.At)...).unixTime(r.At).
		text(r.Host).text(r.GPUUUID).text(r.Metric).number(r.Value).endLine()
}

// NetRow is a line of the network log.
type NetRow struct {
	End                      time.Time
	Length                   time.Duration
	Host, Job, Port, Fabric  string
	SentBytes, ReceivedBytes float64
	Events                   []string
	Note                     string
}

// AppendNet appends the row to dst.
func (w *Writer) AppendNet(dst []byte, r NetRow) []byte {
	return append(cells(dst), w.clock.local(r.End)...).unixTime(r.End).seconds(r.Length).
		text(r.Host).text(r.Job).text(r.Port).text(r.Fabric).number(r.SentBytes).number(r.ReceivedBytes).
		text(strings.Join(r.Events, ListSeparator)).text(r.Note).endLine()
}
