package analyze

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"gputrack/internal/observe"
	"gputrack/internal/timeline"
	"gputrack/internal/window"
)

// analysis is the answering of one request.
type analysis struct {
	*Request
	options             observe.Options
	selection           *selection
	sources, companions []*timeline.Source
	warnings            warnings

	// These are of one reading of the logs.
	plan      *timeline.Plan
	window    window.Window
	runs      *runList
	consumers []*consumer
	series    *Series
	groups    atomic.Int64
}

// Analyze answers a request. A Result comes even with an error, for its Warnings.
func Analyze(request *Request) (*Result, error) {
	result, err := analyze(request, request.Scope)
	// A forgotten -n must not cost a long run its figures.
	if err == nil && result.Untracked {
		result.Series.Close()
		result, err = analyze(request, observe.WholeGPU)
		result.Untracked = true
		result.Warnings = slices.Insert(result.Warnings, 0, UntrackedNotice)
	}
	return result, err
}

// UntrackedNotice goes with a Result that is Untracked.
const UntrackedNotice = "nothing was tracked while other processes ran, so these are the whole GPU's figures, whoever used it; the log's note names a process that was left out"

func analyze(request *Request, scope observe.Scope) (*Result, error) {
	a := &analysis{Request: request, selection: newSelection(request)}
	a.options = observe.Options{Options: request.Reading, Scope: scope, Zone: observe.NoZone, Progress: request.Progress}
	if a.options.Metrics = slices.Concat(HostMetrics[:], request.Reading.Metrics); len(a.selection.selectors) > 0 {
		a.options.Excludes = a.selection.excludes
	}
	result, err := a.answer()
	for _, s := range a.sources {
		s.Release()
	}
	if err != nil {
		a.series.Close()
		result = &Result{}
	}
	result.Warnings = a.warnings.list()
	return result, err
}

func (a *analysis) answer() (*Result, error) {
	if err := a.sortOut(); err != nil {
		return nil, err
	}
	err := a.read(false)
	if errors.Is(err, timeline.ErrInexact) {
		err = a.read(true)
	}
	for i := 0; err == nil && i < len(a.sources); i++ {
		err = a.reportSkipped(&a.sources[i].File)
	}
	if err != nil {
		return nil, err
	}
	return a.result()
}

func (a *analysis) read(exact bool) (err error) {
	if err := a.makePlan(exact); err != nil {
		return err
	}
	if a.series.Close(); a.Series {
		if a.series, err = newSeries(&a.options); err != nil {
			return err
		}
	}
	a.runs, a.consumers = newRunList(a), nil
	a.groups.Store(0)
	return a.plan.Merge(func() timeline.Consumer {
		c := &consumer{analysis: a, number: len(a.consumers), logs: map[*timeline.Log]*openLog{}}
		a.consumers = append(a.consumers, c)
		return c
	})
}

// binLimit is 0 without plots. The plan may not know all devices.
func (a *analysis) binLimit(devices int) int {
	if !a.Plots {
		return 0
	}
	return binLimitFor(max(devices, a.plan.Devices))
}

func (a *analysis) result() (r *Result, err error) {
	r = &Result{By: a.By, Metrics: a.Reading.Metrics, Runs: a.runs.complete, Empty: slices.SortedFunc(slices.Values(a.runs.empty), compareNames), Series: a.series}
	var devices []*device
	covered, tracked := observe.Never, false
	for _, c := range a.consumers {
		devices = append(devices, slices.DeleteFunc(c.devices, func(d *device) bool { return d == nil })...)
		r.Nodes, r.Simulated, tracked = append(r.Nodes, c.nodes...), r.Simulated || c.simulated, tracked || c.tracked
		if own := c.phases.phases; own != nil && (r.Phases == nil || own[0].Start < r.Phases[0].Start) {
			r.Phases = own
		}
	}
	if len(devices) > observe.MaxDevices {
		return nil, fmt.Errorf("the logs go past the limit of %d different GPUs", observe.MaxDevices)
	}
	for _, d := range devices {
		covered.Join(d.period)
		d.close(binLimitFor(len(devices)))
	}
	if err := a.readSamples(devices, &covered); err != nil {
		return nil, err
	}
	devices = slices.DeleteFunc(devices, func(d *device) bool { return !d.listed })
	if err := cmp.Or(a.selection.check(), a.explainNothingSelected(devices)); err != nil {
		return nil, err
	}
	for _, d := range devices {
		r.GPUs, r.Scope = append(r.GPUs, &d.GPU), commonScope(r.Scope, d.Scope)
		r.Total.Add(&d.boardShare, 1)
		if s := d.sampling(); s.Source != "" && !slices.ContainsFunc(r.Samplings, s.like) {
			r.Samplings = append(r.Samplings, s)
		}
		r.Untracked = r.Untracked || d.Shared && !tracked && a.options.Scope == observe.DefaultScope
	}
	for _, s := range a.sources {
		r.Logs = append(r.Logs, Log{s.Name, s.Rows})
	}
	a.nameGPUs(r.GPUs)
	nameRuns(r.Runs)
	for _, run := range r.Runs {
		r.Host.merge(&run.Host)
	}
	r.poolGroups()
	r.Processes, r.ProcessCount = a.runs.largest.kept, a.runs.largest.seen
	r.Start, r.End, r.Scope, r.Nodes = covered.First, covered.Last, cmp.Or(r.Scope, a.options.Scope, observe.Tracked), oneNodeEach(r.Nodes)
	r.Boards = countBoards(r.GPUs, func(*GPU) bool { return true })
	a.explain(r, devices)
	r.Ports, err = a.readPorts()
	return r, err
}
