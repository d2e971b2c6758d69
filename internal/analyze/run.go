package analyze

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"gputrack/internal/csvlog"
	"gputrack/internal/input"
	"gputrack/internal/stats"
	"gputrack/internal/words"
)

// source is a file, with what its first row tells.
type source struct {
	*input.File
	kind              csvlog.Kind
	start             Instant
	hasPower, hasUUID bool
}

// run is the answering of one request.
type run struct {
	*Request
	reader csvlog.Reader
	*collector
	warnings warnings
}

func newRun(request *Request) *run {
	r := &run{Request: request, reader: csvlog.Reader{Options: request.Reading}}
	r.reader.Skip = unneededFields(request)
	r.reader.LastPolls = request.By == ByProcess || request.Scope == WholeGPU
	r.collector = newCollector(request, &r.warnings)
	return r
}

// Run reads the logs in the order in which they started, so that the order in
// which they were named does not matter. A Result comes even with an error,
// for its Warnings.
func Run(request *Request) (*Result, error) {
	r := newRun(request)
	result, err := r.answer()
	if err != nil {
		result = &Result{}
	}
	result.Warnings = r.warnings.list()
	return result, err
}

func (r *run) answer() (*Result, error) {
	logs, companions, err := r.survey()
	if err != nil {
		return nil, err
	}
	if err := r.resolveWindow(logs); err != nil {
		return nil, err
	}
	for _, log := range logs {
		r.beginLog(log.Name)
		if err := r.read(log.File, r.observe); err != nil {
			return nil, err
		}
		r.endLog()
	}
	ports, err := r.readCompanions(logs, companions)
	if err != nil {
		return nil, err
	}
	if err := r.explainNothingSelected(); err != nil {
		return nil, err
	}
	result := r.result()
	result.Ports = ports
	return result, nil
}

var errSeenEnough = errors.New("seen enough")

// survey reads each file's first row, and sorts out those that hold none.
func (r *run) survey() (logs, companions []source, err error) {
	var unusable error
	for _, f := range r.Files {
		s := source{File: f}
		_, err := r.scan(f, input.EarlyPass, func(rows []csvlog.Record) error {
			s.kind, s.start = rows[0].Labels.Layout.Kind, Instant{rows[0].Time, rows[0].Offset}
			s.hasPower, s.hasUUID = rows[0].Labels.Layout.HasPower(), rows[0].Labels.HasUUID
			return errSeenEnough
		})
		switch {
		case errors.Is(err, errSeenEnough) && s.kind == csvlog.GPULog:
			logs = append(logs, s)
		case errors.Is(err, errSeenEnough):
			companions = append(companions, s)
		case err == nil:
			return nil, nil, fmt.Errorf("%s has no whole round of %d GPUs; check --gpus-per-round", f.Name, r.Reading.GPUsPerRound)
		case isCompanionName(f) && errors.Is(err, csvlog.ErrNoRows):
		case len(r.Files) > 1 && !r.Strict && canPassOver(f, err):
			if errors.Is(err, csvlog.ErrNoHeader) {
				err = fmt.Errorf("%s %w", f.Name, csvlog.ErrNoHeader)
			}
			r.warnings.add("skipped file", "%v; skipped", err)
			unusable = err
		default:
			return nil, nil, err
		}
	}
	if len(logs) == 0 {
		if unusable != nil {
			return nil, nil, fmt.Errorf("none of the %d files is a log with rows", len(r.Files))
		}
		return nil, nil, fmt.Errorf("%s only goes with a log; name that log, and this file is found beside it", r.Files[0].Name)
	}
	r.alignZones(logs)
	for _, sources := range [][]source{logs, companions} {
		slices.SortFunc(sources, func(a, b source) int {
			// Of logs that overlap the first counts, and one without power must not cost the energy.
			return cmp.Or(cmp.Compare(oneIf(b.hasPower), oneIf(a.hasPower)), cmp.Compare(a.start.Micros, b.start.Micros), cmp.Compare(a.Name, b.Name))
		})
	}
	for i := 1; i < len(logs); i++ {
		a, b := logs[i-1], logs[i]
		// Two nodes can begin in the same second, but hardly in the same millisecond.
		alike := a.start.Known() && a.start.Micros%stats.Second != 0 || a.Stem() == b.Stem() && filepath.Dir(a.Name) == filepath.Dir(b.Name)
		if a.start == b.start && alike && !b.hasUUID {
			r.warnings.add("copy", "%s may be a copy of %s, but without UUIDs their GPUs count separately", b.Name, a.Name)
		}
	}
	return logs, companions, nil
}

// canPassOver reports whether one among several files may go unread: a tracker
// that was killed at once or a driver that failed leaves no rows, and a directory holds other files too.
func canPassOver(f *input.File, err error) bool {
	return errors.Is(err, csvlog.ErrEmpty) || errors.Is(err, csvlog.ErrNoRows) || errors.Is(err, csvlog.ErrNoUsableRow) || f.Guessed && errors.Is(err, csvlog.ErrNoHeader)
}

// alignZones gives logs without a zone that of the earliest log with one.
func (r *run) alignZones(logs []source) {
	earliest := noInstant
	for _, log := range logs {
		if s := log.start; s.Offset != csvlog.NoZone && (!earliest.Known() ||
			cmp.Or(cmp.Compare(s.Micros, earliest.Micros), cmp.Compare(s.Offset, earliest.Offset)) < 0) {
			earliest = s
		}
	}
	r.assumedZone = earliest.Offset
	for i, log := range logs {
		if log.start.Known() && log.start.Offset == csvlog.NoZone && earliest.Known() {
			logs[i].start = r.instantOf(log.start.Micros, log.start.Offset)
			r.warnings.add("assumed zone", "%s has no time zone; it is taken to be in %s like the other logs", log.Name, earliest.ZoneName())
		} else if log.start.Known() && log.start.Offset != earliest.Offset && r.Window.Uses(stats.WallClock) {
			r.warnings.once("the logs are in different time zones, and the window applies to each one's own clock; add an offset such as +01:00 to mean one instant")
		}
	}
}

// resolveWindow fixes bounds that count from the first or last row. The last takes a pass of its own.
func (r *run) resolveWindow(logs []source) (err error) {
	if r.Window.IsOpen() {
		return nil
	}
	rows := noExtent
	for _, log := range logs {
		if !log.start.Known() {
			return fmt.Errorf("%s has no time column, so no window can be applied to it", log.Name)
		}
		if log.start.Offset == csvlog.NoZone && r.Window.Uses(stats.Absolute) {
			return fmt.Errorf("%s has no time zone, so give the window on its own clock, without an offset", log.Name)
		}
		rows.include(log.start.Micros, log.start.Micros, log.start.Offset)
		if !r.Window.Uses(stats.LastRow) {
			continue
		}
		if _, err := r.scan(log.File, input.EarlyPass, func(records []csvlog.Record) error {
			if at := r.instantOf(records[0].Time, records[0].Offset); at.Known() {
				rows.include(at.Micros, at.Micros, at.Offset)
			}
			return nil
		}); err != nil {
			return err
		}
	}
	if r.window, err = r.Window.Resolve(stats.Interval{From: rows.first.Micros, To: rows.last.Micros}); err != nil {
		return fmt.Errorf("%w in a log from %s to %s", err, rows.first, rows.last)
	}
	return nil
}

func (r *run) scan(f *input.File, pass input.Pass, observe func([]csvlog.Record) error) (outcome csvlog.Outcome, err error) {
	progress := r.Progress
	if pass == input.EarlyPass || progress == nil {
		progress = io.Discard
	}
	err = f.Read(pass, progress, func(text io.Reader) (err error) {
		if outcome, err = r.reader.Read(text, observe); err != nil {
			return fmt.Errorf("%s %w", f.Name, err)
		}
		return nil
	})
	return outcome, err
}

// read is the pass that counts, and so the one that reports what it skips.
func (r *run) read(f *input.File, observe func([]csvlog.Record) error) error {
	outcome, err := r.scan(f, input.LastPass, observe)
	if err != nil {
		return err
	}
	skipped := outcome.Skipped
	if r.Strict && skipped.Count > 0 {
		return fmt.Errorf("%s %w (%s in all; without --strict they are skipped)", f.Name, &skipped.First[0], words.Count(skipped.Count, "bad line"))
	}
	if r.Strict && outcome.BrokenOff {
		return fmt.Errorf("%s breaks off: the compressed file is incomplete", f.Name)
	}
	for _, problem := range skipped.First {
		r.warnings.add("bad line", "%s %v; skipped", f.Name, &problem)
	}
	if skipped.Count > len(skipped.First) {
		r.warnings.add("file with bad lines", "%s has %s in all, which were skipped", f.Name, words.Count(skipped.Count, "bad line"))
	}
	for _, warning := range outcome.Warnings {
		r.warnings.add("file", "%s %s", f.Name, warning)
	}
	return nil
}
