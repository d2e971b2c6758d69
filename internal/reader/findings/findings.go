// Package findings says in plain words what went wrong in a run. A false alarm
// costs more than a miss, so each rule stays silent when in doubt.
//
// A List is given each run as it becomes complete, and applies every rule to it.
// List.Of then returns the findings, and SumByKind sums them up over many runs.
//
// To add a kind of finding, copy gap.go, which holds all of one rule: its kind, thresholds,
// condition and words. Then name the new rule in rules below. A rule can have any reading of
// package metric over time. It lists the metric in its reads, says in canTell whether a log has it,
// and asks a GPU for the trace:
//
//	reads: []metric.Metric{metric.GPUTemperature},
//	canTell: func(r *analyze.Run, g *analyze.GPU) bool {
//		return hasTimes(r, g) && r.Trace(g, metric.GPUTemperature).All.Known()
//	},
//	...
//	when, tooHot := g.trace(metric.GPUTemperature).Reached(85)
//
// An unknown reading is NaN, and every comparison with NaN is false. Conditions
// are therefore written as what must hold for a finding, so that unknown
// readings give none.
package findings

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"gputrack/internal/metric"
	"gputrack/internal/reader/analyze"
	"gputrack/internal/stats"
)

// rules has every kind of finding. Findings of equal severity are listed in this order.
var rules = []rule{
	gpuFaultRule,
	programFaultRule,
	hostMemoryGrowthRule,
	hostMemoryRule,
	memoryGrowthRule,
	nearCapacityRule,
	stalledRule,
	restartedRule,
	slowdownRule,
	throttledRule,
	lowUtilizationRule,
	stragglerRule,
	unusedGPURule,
	idleRule,
	gapRule,
}

// A rule finds one kind of finding.
type rule struct {
	// kind names the finding in the output and in --fail-if.
	kind string
	// reads lists the readings that find takes from gpu.trace. Memory,
	// power, utilisation and the host's side need not be listed.
	reads []metric.Metric
	// find returns the run's findings. It need not set their Kind and Run.
	find func(*run) []Finding
	// canTell reports whether the logs have the readings of this GPU that find
	// goes by. If no GPU has them, --fail-if does not take silence for a pass.
	canTell func(*analyze.Run, *analyze.GPU) bool
}

// Finding is one thing worth knowing about one or many GPUs.
type Finding struct {
	Kind     string
	Run      *analyze.Run
	GPUs     []*analyze.GPU
	When     stats.Interval     // When runs from the first of Times to the last.
	Times    stats.Intervals    // Times holds the time of each case.
	Evidence map[string]float64 // Each name ends in its unit.

	// GPUHours and KWh are what it cost, or NaN where that cannot be said.
	GPUHours, KWh float64

	Message string
	Advice  string

	severity severity
}

// severity orders a run's findings, so that a cause comes before its effects.
type severity int

const (
	remark      severity = iota
	wasteful             // Such findings are ordered by their cost.
	slowing              // It says why GPUs waited.
	threatening          // It will end the run if it goes on.
	fatal                // It led up to the run's failure, or to where the log breaks off.
)

var unknown = math.NaN()

// Kinds lists the kinds of finding.
func Kinds() (kinds []string) {
	for _, rule := range rules {
		kinds = append(kinds, rule.kind)
	}
	return kinds
}

// Readings lists what each rule reads. It must be the Traced of the request whose runs are judged.
func Readings() (all []metric.Metric) {
	for _, rule := range rules {
		all = append(all, rule.reads...)
	}
	return all
}

// CanTell reports whether a run's logs have the readings that a kind of finding
// goes by. The kind must be one of Kinds, and the run must have kept its own
// GPUs, as it does with analyze.Request.RunGPUs.
func CanTell(kind string, r *analyze.Run) bool {
	rule := rules[slices.Index(Kinds(), kind)]
	return slices.ContainsFunc(r.GPUs, func(g *analyze.GPU) bool { return !isPolledSeldom(g) && rule.canTell(r, g) })
}

// hasTimes is the canTell of a rule that needs only time stamps.
func hasTimes(r *analyze.Run, _ *analyze.GPU) bool { return r.First.Known() }

// showsWork is the canTell of a rule that must know when a GPU was at work.
func showsWork(r *analyze.Run, g *analyze.GPU) bool {
	return hasTimes(r, g) && (g.AllUtil.Known() || g.SeesProcesses)
}

// Remarks are what the rules note of a run that is no finding.
type Remarks struct {
	Next *NextRequest // It is nil unless the run ended well, and is all of its job.
	// Replaced has the times at which workers were replaced without a sign of a crash.
	Replaced []int64
	// Video has the GPUs, over all runs, that encoded or decoded video.
	Video []*analyze.GPU
}

// A verdict is all that is kept of a run.
type verdict struct {
	Remarks
	findings       []Finding
	contradictions []gpuContradiction
}

// List gathers the findings of runs as each becomes complete. Its zero value is ready.
type List struct {
	mutex    sync.Mutex
	verdicts map[*analyze.Run]verdict
}

// Judge applies every rule to a complete run. It may be called concurrently.
func (l *List) Judge(subject *analyze.Run) {
	r := newRun(subject)
	defer r.release()
	var all []Finding
	for _, rule := range rules {
		for _, f := range rule.find(r) {
			f.Kind, f.Run = rule.kind, subject
			all = append(all, f)
		}
	}
	slices.SortStableFunc(all, func(a, b Finding) int {
		if a.severity == wasteful && b.severity == wasteful {
			return cmp.Compare(b.GPUHours, a.GPUHours)
		}
		return cmp.Compare(b.severity, a.severity)
	})
	v := verdict{findings: all, contradictions: r.contradictions}
	v.Next = r.nextRequest()
	for _, g := range r.gpus {
		if g.codesVideo(g.extent) {
			v.Video = append(v.Video, g.Overall)
		}
	}
	for _, workers := range r.restarts {
		// At a workstation, it is the user who starts one program after another.
		if !workers.followsACrash() && r.Basis != analyze.ProcessTimes {
			v.Replaced = append(v.Replaced, workers.downtime().To)
		}
	}

	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.verdicts == nil {
		l.verdicts = map[*analyze.Run]verdict{}
	}
	l.verdicts[subject] = v
}

// Remarks returns those of each run of a result.
func (l *List) Remarks(r *analyze.Result) map[*analyze.Run]Remarks {
	all := map[*analyze.Run]Remarks{}
	jobs := stepsByJob(r.Runs)
	for _, run := range r.Runs {
		remarks := l.verdicts[run].Remarks
		if jobs[jobOf(run)].count > 1 {
			remarks.Next = nil // A request is for the whole job, whose other steps may need more.
		}
		all[run] = remarks
	}
	return all
}

// Of returns the findings of a result, run by run. Within a run, the likeliest cause is first.
func (l *List) Of(r *analyze.Result) (all []Finding) {
	for _, run := range r.Runs {
		all = append(all, l.verdicts[run].findings...)
	}
	jobs := stepsByJob(r.Runs)
	return slices.DeleteFunc(all, func(f Finding) bool { return jobs[jobOf(f.Run)].excuses(f) })
}
