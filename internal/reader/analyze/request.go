package analyze

import (
	"io"
	"time"

	"gputrack/internal/metric"
	"gputrack/internal/reader/foreign"
	"gputrack/internal/reader/input"
	"gputrack/internal/reader/observe"
	"gputrack/internal/reader/window"
)

// Grouping is what a table has a row for.
type Grouping string

// These are the groupings.
const (
	ByGPU     Grouping = "gpu"
	ByProcess Grouping = "process"
	ByHost    Grouping = "host"
	ByJob     Grouping = "job"
	ByPhase   Grouping = "phase"
	ByRun     Grouping = "run"
	ByLabel   Grouping = "label"
	ByDay     Grouping = "day"
	ByMonth   Grouping = "month"
	ByUser    Grouping = "user"
	ByModel   Grouping = "model"
)

// Request is a question about some logs.
type Request struct {
	Files   []*input.File
	Reading foreign.Options
	Window  window.Window
	Scope   observe.Scope
	By      Grouping

	// These select rows. An empty one takes all.
	GPUs, Hosts, Jobs, Labels, Phases, PIDs, Users []string

	EachRunsWindow       bool // A window from the start or the end counts from each run's own.
	EachExecutionsWindow bool // With EachRunsWindow, it counts from each execution's own.
	RunGPUs              bool // Each run keeps its own GPUs after Judge.
	Plots                bool // Result.GPUs and Result.Nodes keep their bins.
	Series               bool // Result.Series is kept.
	Samples, Network     bool // These companion logs are read.
	Strict               bool // What would be skipped is an error.

	Now time.Time // This tells a log that is still being written.

	// Traced names the further readings that Judge gets from Run.Trace. It may name one twice.
	Traced []metric.Metric
	// Judge is called with each run as soon as it is complete, while it still has its bins
	// but no Name yet. Calls come from several goroutines, and also for runs that the result will not have.
	Judge func(*Run)
	// Progress gets a copy of the stored bytes as they are read, from several goroutines, in one pass or more.
	Progress io.Writer
}

// hasOwnWindows reports whether there is a window, and each run has its own.
func (r *Request) hasOwnWindows() bool { return r.EachRunsWindow && !r.Window.IsOpen() }

// MaxGroups is far above real use, and bounds memory. It counts a run's phases, periods or users, and each GPU's processes.
const MaxGroups = 250_000
