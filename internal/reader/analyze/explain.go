package analyze

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"gputrack/internal/energy"
	"gputrack/internal/reader/observe"
	"gputrack/internal/reader/timeline"
	"gputrack/internal/reader/window"
	"gputrack/internal/stats"
	"gputrack/internal/words"
)

// EnergyTolerance is how far the counter and integrated power may differ without a word.
const EnergyTolerance = 0.10

// explainTotals says why a figure is unknown or to be doubted.
func (w *warnings) explainTotals(r *Result, aggregators []*aggregator, devices []*device) {
	short := shortPhases{}
	for _, a := range aggregators {
		if a.windowHasHole {
			w.once("the window begins or ends in an hour that daylight saving repeats, so it has a hole; add an offset such as +01:00 to say which of the two you mean")
		}
		for name, resolved := range a.shortPhases {
			short.note(name, resolved)
		}
	}

	slices.SortStableFunc(devices, func(a, b *device) int { return cmp.Compare(a.Name, b.Name) })
	for _, doubt := range gpuDoubts {
		w.explainDoubt(doubt, devices)
	}
	if slices.ContainsFunc(devices, func(d *device) bool { return d.Board != "" }) {
		w.once("the power of a MIG instance is its whole board's; the instances that are in use share the board's energy")
	}
	for _, d := range devices {
		if !d.UsedByOthers() {
			w.explainEnergy(d)
		}
	}

	w.explainShortPhases(short)
	if r.By != ByGPU && !slices.ContainsFunc(r.Groups, func(g *Group) bool { return g.Name != "" }) {
		w.once("the rows that were read name no %s to group by", r.By)
	}
	for _, run := range r.Runs {
		if run.logsWithPhases > 0 && run.logsWithPhases < run.logs {
			w.add("phases", "only %d of the %d logs of %s have phases; time that only the others cover is in no phase", run.logsWithPhases, run.logs, run.Name)
		}
	}
}

// gpuDoubt is one warning for all GPUs that it applies to. Its format is worded for one GPU.
type gpuDoubt struct {
	applies func(*device) bool
	format  string
}

var gpuDoubts = []gpuDoubt{
	{(*device).UsedByOthers,
		"only other people's processes ran on %s, so its figures are left out; --scope gpu gives the whole GPU's"},
	{func(d *device) bool { return d.Polls == 0 && d.Scope == observe.Tracked && !d.UsedByOthers() },
		"nothing was tracked on %s, so its figures are unknown; --scope gpu gives the whole GPU's"},
	{func(d *device) bool { return d.Polls > 0 && !d.Memory.Known() && d.hasOnlyProcessMemory() },
		"the memory of %s is unknown with --scope gpu: the log has only that of processes"},
	{func(d *device) bool { return d.Polls > 0 && !d.Memory.Known() && !d.hasOnlyProcessMemory() },
		"the memory of %s is unknown: the log has no reading of it"},
	{func(d *device) bool { return d.Polls > 0 && !d.Power.Known() },
		"the power of %s is unknown: the log has no reading of it"},
	{func(d *device) bool { return d.Memory.Known() && d.Memory.Count() < energy.Complete*d.Polls },
		"some polls of %s have no reading of memory; its figures are from the remaining polls"},
	{func(d *device) bool { return isPartial(d.Charged.Usage.EnergyShare()) },
		"some polls of %s have no reading of power; its energy leaves that time out"},
	{func(d *device) bool { return isPartial(d.Usage.ModuleShare()) },
		"the module's counter of %s does not cover all of the time; the module's energy leaves the rest out"},
	{func(d *device) bool { return d.Memory.Count() > 1 && math.IsNaN(d.Memory.Std()) },
		"the std of the memory of %s is unknown: the log does not say how the selected memory varied between rows"},
	{func(d *device) bool { return d.sampler.hasSpans() && d.Usage.UseShare() < energy.Complete },
		"the processes on %s could not always be listed (the log's note says why), so its time in use is unknown; hours and energy that count only that time are unknown too"},
	{func(d *device) bool { return !d.sampler.hasSpans() && d.Usage.UseShare() < energy.Complete },
		"the utilisation of %s is missing, so its time in use is unknown"},
	{func(d *device) bool { return d.Mixed && d.Scope == observe.Tracked && !d.sharedOut },
		"processes that are not tracked ran on %s at the same time as tracked ones; for that time, power, energy and utilisation include theirs"},
	{func(d *device) bool { return d.Mixed && d.sharedOut },
		"other processes ran on %s at the same time; for that time, power and utilisation include theirs, and each tracked process has an equal share of the energy and GPU-hours"},
	{func(d *device) bool { return d.managed },
		"the tracked processes on %s seem to use managed memory (unified memory), which the driver does not list; their memory is taken from the rise of the memory in use"},
	{func(d *device) bool { return d.weighedByTime },
		"the polls of %s come at uneven steps, so its means and deviations weigh each poll by time"},
	{func(d *device) bool { return d.cutRows.memory > d.wholeRows.memory },
		"the peak memory of %s is from a row that the window cuts, so it may lie just outside"},
	{func(d *device) bool { return d.cutRows.power > d.wholeRows.power },
		"the highest power of %s is from a row that the window cuts, so it may lie just outside"},
}

func isPartial(share float64) bool { return share > 0 && share < energy.Complete }

func (g *GPU) hasOnlyProcessMemory() bool {
	return g.Scope == observe.WholeGPU && g.HasProcessRows && !g.SeesProcesses
}

// ofSeveral turns a warning about one GPU into one about several.
var ofSeveral = strings.NewReplacer(
	" its ", " their ",
	"the whole GPU's", "those of the whole GPUs",
	"module's counter of %s does", "modules' counters of %s do",
	"module's", "modules'")

func (w *warnings) explainDoubt(doubt gpuDoubt, devices []*device) {
	var names []string
	for _, d := range devices {
		if doubt.applies(d) {
			names = append(names, d.Short)
		}
	}
	format := doubt.format
	if len(names) > 1 {
		format = ofSeveral.Replace(format)
	}
	switch {
	case len(names) == 0:
	case len(devices) == 1:
		w.once(format, "the GPU")
	case len(names) == len(devices):
		w.once(format, "the "+words.Count(len(names), "GPU"))
	case devices[0].Log != "":
		w.once(format, "GPU "+words.List(names))
	default:
		w.once(format, words.List(names))
	}
}

// StandInNotice says for which runs the whole GPUs' figures stand in. It is empty if there are none.
func (r *Result) StandInNotice() string {
	where := r.runsThat(func(run *Run) bool { return run.StandsIn })
	if where == "" {
		return ""
	}
	return "nothing was tracked" + strings.TrimSuffix(where, onlyRun) + ", but other processes ran that may be the run's own, so these are the whole GPU's figures; the log's note says why they were not tracked"
}

const onlyRun = " in this run"

// runsThat names some runs after "in". It is empty if there are none.
func (r *Result) runsThat(applies func(*Run) bool) string {
	var names []string
	for _, run := range r.Runs {
		if applies(run) {
			names = append(names, run.Name)
		}
	}
	switch {
	case names == nil:
		return ""
	case len(r.Runs) == 1:
		return onlyRun
	}
	return " in " + words.List(names)
}

func (w *warnings) explainRuns(r *Result) {
	if notice := r.StandInNotice(); notice != "" {
		w.once("%s", notice)
	}
	if where := r.runsThat(func(run *Run) bool { return run.NothingTracked && !run.BetweenJobs }); where != "" {
		w.once("no tracked process was seen on a GPU%s, so there is no wall time, energy or GPU-hours to give; --scope gpu gives the whole GPU's", where)
	}
	overlap := slices.ContainsFunc(r.Runs, func(run *Run) bool { return run.Overlapped })
	if overlap && r.By.madeOf() == forRun {
		w.once("runs overlap on a GPU, so the rows do not add up: each run has all of its own time, and the total counts that time once")
	}
	// The formats for programs have no headline.
	for _, run := range r.Runs {
		if run.Incomplete != nil {
			w.add("incomplete run", "%s is incomplete: %s", run.Name, strings.Join(run.Incomplete, "; "))
		}
		switch {
		case run.WorkDoubt == "":
		case run.Work == nil:
			w.add("unknown work", "the work of %s is unknown, as %s", run.Name, run.WorkDoubt)
		default:
			w.add("unknown work", "the energy for each unit of work of %s is unknown, as %s", run.Name, run.WorkDoubt)
		}
	}
}

func (in *inputs) explainLogs(r *Result, plan *timeline.Plan) {
	for i, s := range in.sources {
		if !s.Rows.First.Known() {
			in.warnings.add("no time", "%s has no date and time, so there is no window, energy or plot for it; add timestamp to nvidia-smi's query, or -o DT to dmon or pmon", s.Name)
		}
		if s.UntimedRounds {
			in.warnings.add("no time for processes", "%s has no times, so the reader begins a new poll whenever a PID comes again; it may add up the memory of processes that ran one after another", s.Name)
		}
		if s.Zoned && s.Unzoned && in.options.Zone == observe.NoZone {
			in.warnings.add("assumed zone", "%s begins with times that have no zone; they are taken as UTC", s.Name)
		}
		if s.Empty() {
			continue
		}
		switch first := s.First(); {
		case first.Device.ID == "" && first.HasProcesses:
			in.warnings.add("no GPU id", "%s does not say which GPU a process is on, so memory is summed over all GPUs; add gpu_uuid to nvidia-smi's query", s.Name)
		case first.Device.ID == "":
			in.warnings.add("no GPU id", "%s does not say which GPU a row is about, so all rows are taken as one GPU's; if N GPUs take turns in it, give --gpus-per-round N", s.Name)
		}
		if i > 0 && s.First().Device.File != "" && mayBeCopy(s, in.sources[i-1]) {
			in.warnings.add("copy", "%s may be a copy of %s, but without UUIDs their GPUs count separately", s.Name, in.sources[i-1].Name)
		}
	}
	for _, log := range plan.Logs {
		if log.Repeats {
			in.warnings.add("clock", "the clock steps back in %s, as at the end of daylight saving; the hour that comes twice counts twice", log.Name())
		}
		if log.Headless {
			in.warnings.add("joined", "the time goes back in %s, as in logs that were joined or after the clock was set back; time that is there twice counts once", log.Name())
		}
	}
	isTrackers := slices.ContainsFunc(r.GPUs, func(g *GPU) bool { return g.SeesProcesses })
	if log := r.Logs[0]; isTrackers && len(r.Logs) == 1 && log.First == log.Last {
		in.warnings.once("%s has only its first rows so far; a running tracker adds the next within its interval", log.Name)
	}
	standsIn := slices.ContainsFunc(r.Runs, func(run *Run) bool { return run.StandsIn })
	if r.Scope == observe.MixedScope && !standsIn {
		in.warnings.once("some logs have the memory of processes and others that of whole GPUs, which cannot be compared; choose one with --scope")
	}
}

// mayBeCopy tells a copy from another node's log. Two nodes can begin in the same
// second, but hardly in the same millisecond, and their readings differ.
func mayBeCopy(a, b *timeline.Source) bool {
	first := a.Rows.First
	if !first.Known() || first != b.Rows.First || a.Unpacked() == b.Unpacked() {
		return false
	}
	return stats.IsPrecise(first.Micros) || a.RepeatsReadingsOf(b)
}

func (w *warnings) explainEnergy(d *device) {
	if refused := d.Usage.Refused(); refused > 0 {
		w.add("energy counter", "for %s, the energy counter of %s dipped, jumped or stood still; the energy of that time is computed from the power readings instead", words.Duration(refused), d.Title())
	}
	if counter, integrated := d.Usage.BothMethods(); math.Abs(counter-integrated) > EnergyTolerance*counter {
		w.add("energy methods", "the energy counter of %s gives %.4g Wh and its integrated power %.4g Wh, more than %.0f%% apart; the counter is reported, as polls can miss short bursts",
			d.Name, counter, integrated, 100*EnergyTolerance)
	}
}

func (in *inputs) explainZones() {
	if in.options.Zone == observe.NoZone {
		return
	}
	onOwnClocks := in.request.Window.Uses(window.WallClock) || in.request.Window.Uses(window.TimeOfDay)
	for _, s := range in.sources {
		if s.Unzoned {
			in.warnings.add("assumed zone", "%s has no time zone; it is taken to be in %s like the other logs", s.Name, observe.Instant{Offset: in.options.Zone}.ZoneName())
		} else if s.Zoned && s.Rows.First.Offset != in.options.Zone && onOwnClocks {
			in.warnings.once("the logs are in different time zones, and the window applies to each one's own clock; add an offset such as +01:00 to cut all at the same moment")
		}
	}
}
