package analyze

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gputrack/internal/csvlog"
	"gputrack/internal/reader/observe"
	"gputrack/internal/reader/timeline"
	"gputrack/internal/reader/window"
	"gputrack/internal/stats"
	"gputrack/internal/words"
)

// inputs knows which of a request's files are read, and how.
type inputs struct {
	request  *Request
	warnings *warnings
	options  observe.Options
	window   window.Window // makePlan resolves it, unless each run has its own.
	plan     *timeline.Plan
	// A careful reading has a plan from all rows, and is ready to weigh single polls by time.
	careful bool

	all            []*timeline.Source
	sources        []*timeline.Source // These are the logs of GPUs that are read.
	companions     []*timeline.Source // These are the logs of samples or of the network that were named.
	readings       *readingPlan
	lostFiles      []lostFile
	hasTrackerLogs bool // Simulated logs do not count for this.
}

func newInputs(request *Request) *inputs {
	in := &inputs{request: request, warnings: &warnings{}}
	in.options = observe.Options{
		Options:  request.Reading,
		Scope:    request.Scope,
		Zone:     observe.NoZone,
		Filter:   filterOf(request),
		Progress: request.Progress,
	}
	// Later code finds a metric by its place in this list.
	in.readings = newReadingPlan(request)
	in.options.Metrics = in.readings.metrics
	for _, f := range request.Files {
		in.all = append(in.all, &timeline.Source{File: observe.File{File: f}})
	}
	return in
}

// removeSpools removes the temporary files.
func (in *inputs) removeSpools() {
	for _, s := range in.all {
		s.Release()
	}
}

// classifyFiles looks at each file's first rows, and passes over the files that hold none.
func (in *inputs) classifyFiles() error {
	failures := timeline.Scan(in.all, &in.options, false)
	in.hasTrackerLogs = slices.ContainsFunc(in.all, isRealTrackerLog)
	maySkip := len(in.all) > 1 && !in.request.Strict
	perRound := in.request.Reading.GPUsPerRound
	skipped := false
	for i, s := range in.all {
		switch err := failures[i]; {
		case err == nil && s.Kind != csvlog.GPULog:
			in.companions = append(in.companions, s)
		case err == nil && s.Empty() && perRound > 0:
			return fmt.Errorf("%s has no whole round of %d GPUs; check --gpus-per-round", s.Name, perRound)
		case err == nil:
			in.sources = append(in.sources, s) // It may seem empty, if its first rows are only events.
		case isCompanionName(s.File.File) && errors.Is(err, csvlog.ErrNoRows):
		case maySkip && (canPassOver(&s.File, err) || s.Guessed && in.hasTrackerLogs):
			in.skip(s, err)
			skipped = true
		default:
			return err
		}
	}
	if len(in.sources) == 0 && skipped {
		return fmt.Errorf("none of the %d files is a log with rows", len(in.all))
	}
	if len(in.sources) == 0 {
		return fmt.Errorf("%s only goes with a log; name that log, and this file is found beside it", in.all[0].Name)
	}
	if in.hasTrackerLogs {
		in.leaveOutAtFirstSight()
	}
	slices.SortFunc(in.sources, func(a, b *timeline.Source) int {
		return cmp.Or(cmp.Compare(a.Rows.First.Micros, b.Rows.First.Micros), cmp.Compare(a.Name, b.Name))
	})
	// Logs without a zone get that of the earliest log with one.
	if at := slices.IndexFunc(in.sources, func(s *timeline.Source) bool { return s.Zoned }); at >= 0 {
		in.options.Zone = in.sources[at].Rows.First.Offset
	}
	return nil
}

// makePlan goes by the first rows, which classifyFiles has seen, unless those show
// that all are needed or the reading is careful. A plan from all rows serves for the retry too.
func (in *inputs) makePlan() (err error) {
	if in.plan != nil && in.plan.Full {
		return nil
	}
	in.window = in.request.Window
	full := in.careful || in.needsFullScan()
	if full {
		// This costs a little time, and spares a further reading for managed memory or for stand-ins.
		in.options.WholeMemory = true
		if err := in.scanFully(); err != nil {
			return err
		}
	}
	if in.plan, err = timeline.NewPlan(in.sources, &in.options, full); err != nil {
		return err
	}
	return in.resolveWindow()
}

func (in *inputs) needsFullScan() bool {
	if in.window.NeedsAllRows() || in.request.hasOwnWindows() {
		return true
	}
	for _, s := range in.sources {
		// Its first rows were read before the zone was known.
		movesToZone := s.Unzoned && in.options.Zone != observe.NoZone
		if s.Empty() || movesToZone || in.hasTrackerLogs && isStray(s) {
			return true
		}
	}
	return timeline.NeedsFullScan(in.sources)
}

func (in *inputs) scanFully() error {
	var kept []*timeline.Source
	for i, err := range timeline.Scan(in.sources, &in.options, true) {
		switch s := in.sources[i]; {
		case err == nil:
			kept = append(kept, s)
		case in.hasTrackerLogs && isStray(s) && !in.request.Strict:
			in.skip(s, err)
		default:
			return err
		}
	}
	in.sources = kept
	if in.hasTrackerLogs {
		in.leaveOutStrays()
	}
	return in.leaveOutCopies()
}

// resolveWindow gives times of day their date, and fixes the bounds that count from the first or last row.
func (in *inputs) resolveWindow() (err error) {
	if in.window.IsOpen() {
		return nil
	}
	var onWallClocks []stats.Interval
	for _, s := range in.sources {
		first, last := s.Rows.First, s.Rows.Last
		if !first.Known() {
			return fmt.Errorf("%s has no time column, so no window can be applied to it", s.Name)
		}
		if first.Offset == observe.NoZone && in.window.Uses(window.Absolute) {
			return fmt.Errorf("%s has no time zone, so give the window on its own clock, without an offset and not as Unix time", s.Name)
		}
		onWallClocks = append(onWallClocks, stats.Interval{
			From: first.Micros + observe.OffsetMicros(first.Offset),
			To:   last.Micros + observe.OffsetMicros(last.Offset),
		})
	}
	in.window, err = in.window.OnDay(onWallClocks)
	if err != nil || in.request.EachRunsWindow {
		return err
	}
	rows := in.rows()
	in.window, err = in.window.Resolve(rows.Interval(), observe.OffsetMicros(rows.First.Offset))
	if err != nil {
		return fmt.Errorf("in a log from %s to %s, %w", rows.First, rows.Last, err)
	}
	return nil
}

// rows is the time from the first row of all logs to the last that has been read.
func (in *inputs) rows() observe.Period {
	all := observe.Never
	for _, s := range in.sources {
		all.Join(s.Rows)
	}
	return all
}

// reportSkipped says what the reading of a file left out.
func (in *inputs) reportSkipped(f *observe.File) error {
	skipped := f.Outcome.Skipped
	if in.request.Strict && skipped.Count > 0 {
		return fmt.Errorf("%s %w (%s in all; without --strict they are skipped)", f.Name, &skipped.First[0], words.Count(skipped.Count, "bad line"))
	}
	if in.request.Strict && f.Outcome.BrokenOff {
		return fmt.Errorf("%s breaks off: the compressed file is incomplete", f.Name)
	}
	for _, problem := range skipped.First {
		in.warnings.add("bad line", "%s %v; skipped", f.Name, &problem)
	}
	if skipped.Count > len(skipped.First) {
		in.warnings.add("file with bad lines", "%s has %s in all, which were skipped", f.Name, words.Count(skipped.Count, "bad line"))
	}
	if junk := f.ImpossiblePower; junk.Count > 0 {
		in.warnings.add("impossible power", "%s has %s that no GPU can draw, the first of %s W in line %d; left out",
			f.Name, words.Count(junk.Count, "power reading"), words.Number(junk.Watts), junk.Line)
	}
	for _, warning := range f.Outcome.Warnings {
		in.warnings.add("file", "%s %s", f.Name, warning)
	}
	return nil
}
