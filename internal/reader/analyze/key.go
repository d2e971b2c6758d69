package analyze

import (
	"gputrack/internal/reader/observe"
	"gputrack/internal/reader/timeline"
)

// This file says which segments are added up together, and what for.

// subtotalKey says which of a log's segments are added up together.
type subtotalKey struct {
	device       *device
	runID        timeline.RunID
	phase        string // It is empty unless the request tells this phase from others.
	periodOrUser string // It is empty unless rows are by those.
	countsFor    recipients
}

// recipients say what a subtotal counts for.
type recipients uint8

// A segment of the timeline of all logs counts for the first two, unless several runs are on the GPU at once.
const (
	forGPU   recipients = 1 << iota // Its polls count for the GPU over all runs.
	forShare                        // It counts for its run's share of the totals.
	forRun                          // It is of its run's own timeline.
)

// isOfRun reports whether the subtotal is of its run's timeline, and not of the timeline of all logs.
func (k *subtotalKey) isOfRun() bool { return k.countsFor == forRun }

func (k *subtotalKey) countsForGPU() bool { return k.countsFor&forGPU != 0 }

// keyPhase is the phase by which a segment is added up. A program may mark
// each of its steps, so phases are told apart only where the request needs that.
func (a *aggregator) keyPhase(l *observe.Labels, to recipients) string {
	r := a.request
	switch {
	case len(r.Phases) > 0 && selected(r.Phases, l.Phase):
		return l.Phase
	case len(r.Phases) == 0 && r.By == ByPhase && to != forRun:
		return l.Phase
	}
	return ""
}

// periodOrUser names the period or the user that a row with these labels counts for, if the table has a row for each.
func (a *aggregator) periodOrUser(l *observe.Labels, to recipients) string {
	switch {
	case to == forRun:
		return ""
	case a.request.By == ByUser:
		return l.Account()
	}
	return a.period.name
}

// madeOf says which subtotals the rows are made of. A run is its own logs, and a label
// is its runs. All other rows are made of the runs' shares, and so add up to the totals.
func (by Grouping) madeOf() recipients {
	if by == ByRun || by == ByLabel {
		return forRun
	}
	return forShare
}
