package analyze

import (
	"math"

	"gputrack/internal/csvlog"
	"gputrack/internal/metric"
	"gputrack/internal/stats"
)

// Result is all that the logs say about the window. NaN is unknown.
type Result struct {
	Scope      Scope
	By         Grouping
	Start, End Instant // of the time actually covered
	Logs       []Log
	Simulated  bool
	Samplings  []Sampling
	Metrics    []metric.Metric // what Tally.Metrics and GPU.MetricBins are indexed by

	GPUs   []*GPU // sorted by id
	Groups []Group
	Total  stats.Usage // a board with MIG instances counts once
	Boards int
	Ports  []*Port
	Phases []Phase

	Warnings []string
}

// Log is one file and all the time that it was recorded over.
type Log struct {
	Name        string
	First, Last Instant
}

// Sampling is how some of the GPUs were watched.
type Sampling struct {
	Source    string // the tool, in words
	Poll, Row int64  // the usual time between polls and between rows; 0 if unknown
}

// Tally is the figures of a GPU or a group.
type Tally struct {
	Polls         float64 // those in scope
	Memory, Power stats.Summary
	Util          stats.Mean
	Metrics       []stats.Summary // may be shorter than Result.Metrics
	Usage         stats.Usage
}

// Metric returns the summary of Result.Metrics[i].
func (t *Tally) Metric(i int) stats.Summary {
	if i >= len(t.Metrics) {
		return stats.Summary{}
	}
	return t.Metrics[i]
}

func (t *Tally) metricSlot(i int) *stats.Summary {
	for len(t.Metrics) <= i {
		t.Metrics = append(t.Metrics, stats.Summary{})
	}
	return &t.Metrics[i]
}

func (t *Tally) mergePolls(other *Tally) {
	t.Polls += other.Polls
	t.Memory.Merge(other.Memory)
	t.Power.Merge(other.Power)
	t.Util.Merge(other.Util)
	for i, m := range other.Metrics {
		t.metricSlot(i).Merge(m)
	}
}

// The quantities in GPU.Bins. They cover every poll, in scope or not.
const (
	MemoryBins = iota
	PowerBins
	UtilBins
	coreBins
)

// GPU is a GPU or a MIG instance.
type GPU struct {
	ID    string // empty if its log does not say
	Name  string // the ID, made unique and never empty
	Short string // the least of Name that tells it from the others
	Board string // of a MIG instance; its power and energy are the board's
	Log   string // of a GPU without a UUID, which belongs to one log

	Host, Index, Model string
	Jobs, Ranks        []string

	Tally
	Coverage             float64
	Capacity, PowerLimit float64 // MiB, W
	WholePeak            float64 // MiB in use on the whole GPU, whoever used them
	Scope                Scope
	Shared               bool // a process that is not tracked ran on it
	SeesProcesses        bool // its log would show any process on it
	HasProcessRows       bool // its log is of processes
	EverOccupied         bool // by anyone's process

	Covered, Gaps stats.Intervals
	Bins          *stats.Bins
	MetricBins    []*stats.Bins // nil for a metric without values
	PowerSamples  *stats.Bins   // the driver's own; nil without
	Throttling    Throttling
	Faults        []Fault
}

// Unnamed is the Name of a GPU whose log has no ids.
const Unnamed = "all"

// Title names the GPU in a sentence.
func (g *GPU) Title() string {
	switch {
	case g.Name == Unnamed:
		return "the GPU"
	case g.Log != "":
		return "GPU " + g.Short
	}
	return g.Short
}

// Peak is the most memory seen in use: the whole GPU's, where the log has it.
func (g *GPU) Peak() float64 { return orElse(g.WholePeak, g.Memory.Max()) }

// Throttling is how often a power or thermal limit lowered the clocks.
type Throttling struct {
	Polls     float64 // at which it is known
	Throttled float64
	ByReason  map[csvlog.Throttle]float64 // a span's throttled polls count for each reason seen in it
	When      stats.Interval              // from the first time to the last
}

// Fault is one kind of event that tells of trouble with a GPU.
type Fault struct {
	Event string // csvlog.EventGPULost, or an Xid's token
	Count int
	When  stats.Interval
}

// Group is a row of a table that is not by GPU.
type Group struct {
	Name string
	Tally
	GPUs  []*GPU
	Hours float64 // the longest that any one of its GPUs was recorded

	// Of a process only.
	PID           int
	Process, User string

	start, end int64
}

// Port is a network port's traffic.
type Port struct {
	Host, Name, Fabric string
	Sent, Received     Traffic
	Covered            stats.Intervals
	Bins               *stats.Bins // SentBins and ReceivedBins, in MB/s
}

// The quantities in Port.Bins.
const (
	SentBins = iota
	ReceivedBins
)

// Traffic is one direction of a port.
type Traffic struct {
	Rate           stats.Summary // of the spans, in MB/s
	bytes, seconds float64       // where the counter could be read
}

// Total is in bytes.
func (t Traffic) Total() float64 {
	if t.seconds == 0 {
		return math.NaN()
	}
	return t.bytes
}

// MeanRate is in MB/s.
func (t Traffic) MeanRate() float64 { return t.bytes / t.seconds / 1e6 }

// Phase is a named part of the run, which lasts until the next.
type Phase struct {
	Name  string
	Start int64
}
