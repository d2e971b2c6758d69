package analyze

import (
	"cmp"
	"slices"

	"gputrack/internal/observe"
	"gputrack/internal/stats"
	"gputrack/internal/window"
)

// Outcome is how a run ended.
type Outcome struct {
	Ending      observe.Ending // the worst of its trackers'
	OutOfMemory int64          // when the kernel first killed one of its processes for that; else 0
	Orphaned    bool           // it has no last row since its batch script ended, after which Slurm kills the tracker
	CutShort    bool           // the window or the phases may leave out its end
	LastMinutes *LastMinutes   // nil unless it failed, or a tracker's log of it breaks off

	// Only with EachRunsWindow:
	LostAtEdges int64 // time in the window that is left out, as its rows reach beyond
	CutUnfairly bool  // a clock time or a fixed length leaves out some of it

	outlived bool // its log goes on without it, as a whole node's does, and so has no last row for it
}

// Failed reports whether the log says that the run ended badly.
func (o *Outcome) Failed() bool {
	return o.Ending.How == observe.Signalled || o.Ending.Status != 0 || o.OutOfMemory != 0
}

// Unfinished reports whether what was read ends with the run's failure, or with no ending at all.
func (o *Outcome) Unfinished() bool {
	return !o.CutShort && (o.Failed() || o.Ending.How == "" && !o.Orphaned && !o.outlived)
}

// TellsEnding reports whether the run's logs are of a kind that has an ending.
func (r *Run) TellsEnding() bool {
	return r.Ending.How != "" || !r.outlived && slices.ContainsFunc(r.GPUs, func(g *GPU) bool { return g.SeesProcesses })
}

// ends gathers the events that tell of a run's end.
type ends struct {
	Outcome
	stops    map[string]int64 // when the last tracker on each host stopped
	orphaned int64
	lost     stats.Intervals
	logsEnd  int64
}

// gravity orders endings. One that is unknown is graver than success, since that node may have been killed.
func gravity(e observe.Ending) int {
	return 2*slices.Index([]string{observe.Stopped, observe.Exited, "", observe.Signalled}, e.How) + 3*min(e.Status, 1)
}

func graver(a, b observe.Ending) observe.Ending {
	if cmp.Or(cmp.Compare(gravity(b), gravity(a)), cmp.Compare(b.Status, a.Status), cmp.Compare(b.Signal, a.Signal)) > 0 {
		return b
	}
	return a
}

func (r *openRun) noteEnding(e *observe.Events, host string, at int64) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	ends := &r.ends
	if e.Ending.How != "" {
		if ends.stops == nil {
			ends.stops, ends.Ending = map[string]int64{}, e.Ending
		}
		ends.stops[host], ends.Ending = max(ends.stops[host], at), graver(ends.Ending, e.Ending)
	}
	if e.OutOfMemory {
		ends.OutOfMemory = min(at, cmp.Or(ends.OutOfMemory, at))
	}
	if e.Orphaned {
		ends.orphaned = max(ends.orphaned, at)
	}
}

func (r *openRun) noteLostAtEdge(lost stats.Interval) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.ends.lost.Add(lost)
}

// killWait is well above the time that Slurm leaves a job's last processes.
const killWait = 2 * stats.Minute

func (r *openRun) settleOutcome(hosts [][]*GPU) {
	run, lastStop := r.run, r.ends.orphaned
	run.Outcome = r.ends.Outcome
	for _, gpus := range hosts {
		// A node without a last row may have been killed.
		at, stopped := r.ends.stops[gpus[0].Host]
		if !stopped || slices.ContainsFunc(gpus, func(g *GPU) bool { return g.building.period.Last.Micros > at+stats.Minute }) {
			run.Ending = graver(run.Ending, observe.Ending{})
		}
		lastStop = max(lastStop, at)
	}
	if !run.Last.Known() {
		return
	}
	run.Orphaned = run.Ending.How == "" && r.ends.orphaned != 0 && r.ends.orphaned > run.Last.Micros-killWait
	run.outlived = run.Job != "" && r.ends.stops == nil && r.ends.logsEnd > run.Last.Micros+stats.Minute
	if r.EachRunsWindow {
		w, _ := r.window.WithoutMargins().Resolve(r.rows, 0)
		run.LostAtEdges = r.ends.lost.Length()
		run.CutUnfairly = !w.Holds(stats.Interval{From: r.rows.From, To: r.rows.From}, observe.Ahead(run.First.Offset)) ||
			!w.Holds(stats.Interval{From: run.Last.Micros, To: r.rows.To}, observe.Ahead(run.Last.Offset))
	}
	mayBeCut := r.Window.End.Anchor != window.Open || len(r.Phases) > 0
	if run.CutShort = mayBeCut && lastStop != run.Last.Micros; run.Unfinished() && run.TellsEnding() {
		run.LastMinutes = lastMinutesOf(run)
	}
}
