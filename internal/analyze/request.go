// Package analyze reads logs in one pass and computes the one Result that
// every output shows.
package analyze

import (
	"io"
	"strings"

	"gputrack/internal/csvlog"
	"gputrack/internal/input"
	"gputrack/internal/stats"
)

// Scope says which polls the statistics are about.
type Scope string

// With DefaultScope, each log gets the scope that its rows have.
const (
	DefaultScope Scope = ""
	Tracked      Scope = "tracked" // the tracked processes, while there were any
	WholeGPU     Scope = "gpu"     // the whole GPU at every poll
	MixedScope   Scope = "mixed"   // in a Result only: logs of both kinds
)

// Grouping is what a table has a row for.
type Grouping string

// The groupings.
const (
	ByGPU     Grouping = "gpu"
	ByProcess Grouping = "process"
	ByHost    Grouping = "host"
	ByJob     Grouping = "job"
	ByPhase   Grouping = "phase"
)

// Request is a question about some logs.
type Request struct {
	Files   []*input.File
	Reading csvlog.Options
	Window  stats.Window
	Scope   Scope
	By      Grouping

	// Selections; an empty one takes all.
	GPUs, Jobs, Phases []string

	Samples, Network bool      // read these companion logs
	Strict           bool      // what would be skipped is an error
	Progress         io.Writer // gets a copy of the stored bytes as they are read
}

// Limits far above real use, which bound memory.
const (
	MaxGPUs   = 16384
	MaxGroups = 250_000 // pairs of a GPU and a process, job or phase
)

// selectsGPU takes a short number as an index, and anything else as the start of an id.
func selectsGPU(selector string, l *csvlog.Labels) bool {
	const longestIndex = 3
	if len(selector) <= longestIndex && strings.Trim(selector, "0123456789") == "" {
		return selector == l.Index
	}
	selector = strings.ToLower(selector)
	for _, id := range []string{strings.ToLower(l.GPU), strings.ToLower(l.MIG)} {
		for _, prefix := range []string{"", "gpu-", "mig-"} {
			if id != "" && strings.HasPrefix(id, prefix+selector) {
				return true
			}
		}
	}
	return false
}
