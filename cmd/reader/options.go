package main

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"gputrack/internal/cli"
	"gputrack/internal/plot"
	"gputrack/internal/ranges"
	"gputrack/internal/reader/analyze"
	"gputrack/internal/reader/findings/budget"
	"gputrack/internal/reader/foreign/spelling"
	"gputrack/internal/reader/observe"
	"gputrack/internal/reader/report"
	"gputrack/internal/reader/report/figures"
	"gputrack/internal/reader/window"
)

// options are the command line once it has been checked, before any log is opened.
type options struct {
	*flags
	paths           []string // The baseline's come first.
	baselineLogs    []string
	request         analyze.Request
	write           report.Writer
	quantities      []report.Quantity
	plotFormat      plot.Format
	plotSize        plot.Size
	layout          figures.Layout
	carbonIntensity float64
	rules           []budget.Rule

	// baselineFiles has the names of the files in each of baselineLogs. markBaseline fills it.
	baselineFiles map[string]map[string]bool
	// mistake is the first that was found in a flag.
	mistake error
}

func newOptions(f *flags, set *pflag.FlagSet) (*options, error) {
	o := &options{flags: f, baselineLogs: baselineLogs(f.baseline), carbonIntensity: math.NaN()}
	o.paths = slices.Concat(o.baselineLogs, f.files, set.Args())
	if len(o.paths) == 0 {
		return nil, cli.Usagef("name a log, as in: reader nvml_20230531-214237.csv")
	}
	if err := checkQuotes(f, set.Args()); err != nil {
		return nil, err
	}
	var err error
	o.request.Window, err = window.Parse(f.start, f.end)
	if err != nil {
		return nil, cli.Usagef("%w", err)
	}
	o.compare = o.compare || o.weak || o.repeats || o.baseline != nil
	if o.compare && !set.Changed("plot") {
		o.plot = nil // Each GPU over all runs is seldom what a comparison is for.
	}
	o.parseSelection()
	o.parseReading()
	o.parseOutputs()
	o.parseBudget()
	o.requestWhatOutputsNeed()
	return o, o.mistake
}

// check keeps the first mistake, so that the parsing of each flag need not return.
func (o *options) check(flag string, err error) {
	if err != nil && o.mistake == nil {
		o.mistake = cli.Usagef("%s: %w", flag, err)
	}
}

// These are the words that some flags take. The empty word is a flag that was not given.
var (
	groupings = map[string]analyze.Grouping{
		"gpu": analyze.ByGPU, "process": analyze.ByProcess, "host": analyze.ByHost, "job": analyze.ByJob,
		"phase": analyze.ByPhase, "run": analyze.ByRun, "label": analyze.ByLabel, "month": analyze.ByMonth,
		"day": analyze.ByDay, "user": analyze.ByUser, "model": analyze.ByModel,
	}
	scopes       = map[string]observe.Scope{"": observe.DefaultScope, "tracked": observe.Tracked, "gpu": observe.WholeGPU}
	decimalMarks = map[string]byte{"": 0, "point": '.', "comma": ','}
	dateOrders   = map[string]spelling.DateOrder{"": spelling.AnyOrder, "dmy": spelling.DayFirst, "mdy": spelling.MonthFirst}
)

func choose[T any](o *options, flag, typed string, choices map[string]T) T {
	choice, ok := choices[strings.ToLower(typed)]
	if !ok {
		known := trimmed(slices.Sorted(maps.Keys(choices)))
		o.check(flag, fmt.Errorf("%q is none of %s", typed, strings.Join(known, ", ")))
	}
	return choice
}

// parseSelection reads the flags that say which rows count, and how they are grouped.
func (o *options) parseSelection() {
	r := &o.request
	var err error
	r.GPUs, err = ranges.Expand(trimmed(o.gpus))
	o.check("--gpu", err)
	r.Hosts = trimmed(o.hosts)
	r.Jobs = trimmed(o.jobs)
	r.PIDs = trimmed(o.pids)
	r.Users = trimmed(o.users)
	r.Labels = o.labels
	r.Phases = o.phases
	r.By = choose(o, "--by", o.by, groupings)
	r.Scope = choose(o, "--scope", o.scope, scopes)
	if !o.compare {
		return
	}
	if r.By != analyze.ByGPU && r.By != analyze.ByRun {
		o.check("--compare", fmt.Errorf("it has a row for each run, so it does not go with --by %s; "+
			"select with --phase, --label, --job or --host", r.By))
	}
	r.By = analyze.ByRun
	r.EachRunsWindow = true
	r.EachExecutionsWindow = o.repeats
}

// parseReading reads the flags that settle what a log leaves open.
func (o *options) parseReading() {
	o.request.Strict = o.strict
	reading := &o.request.Reading
	reading.Decimal = choose(o, "--decimal", o.decimal, decimalMarks)
	reading.DateOrder = choose(o, "--date-order", o.dateOrder, dateOrders)
	if o.columns != "" {
		// The list may have been copied together with nvidia-smi's "--query-gpu=".
		list := o.columns[strings.IndexByte(o.columns, '=')+1:]
		reading.Columns = strings.Split(list, ",")
	}
	const mostGPUsPerRound = 1024
	reading.GPUsPerRound = o.gpusPerRound
	if o.gpusPerRound < 0 || o.gpusPerRound > mostGPUsPerRound {
		o.check("--gpus-per-round", fmt.Errorf("give a number from 1 to %d", mostGPUsPerRound))
	}
}

func (o *options) parseOutputs() {
	var err error
	o.write, err = report.WriterFor(o.format)
	o.check("--format", err)
	o.quantities, err = report.ParseQuantities(trimmed(o.plot))
	o.check("--plot", err)
	o.plotFormat, err = plot.ParseFormat(o.plotFormatName)
	o.check("--plot-format", err)
	o.layout = choose(o, "--layout", o.layoutName, layouts)
	o.checkSeries()
	if o.size != "" {
		o.plotSize, err = plot.ParseSize(o.size)
		o.check("--size", err)
	}
	if o.carbon != "" {
		o.carbonIntensity, err = strconv.ParseFloat(o.carbon, 64)
		plausible := o.carbonIntensity >= 0 && o.carbonIntensity < 1e5
		if err != nil || !plausible {
			o.check("--carbon-intensity", errors.New("give grams of CO2 per kWh as a plain number, such as 380"))
		}
	}
	// The extension also keeps "--report run.csv" from overwriting the log.
	extension := strings.ToLower(filepath.Ext(o.reportPath))
	if o.reportPath != "" && extension != ".html" && extension != ".htm" {
		o.check("--report", fmt.Errorf("%q does not end in .html", o.reportPath))
	}
}

func (o *options) parseBudget() {
	var err error
	o.rules, err = budget.Parse(trimmed(o.failIf))
	o.check("--fail-if", err)
	// A shell variable that is not set must not let everything pass.
	if o.failIf != nil && o.rules == nil {
		o.check("--fail-if", errors.New("has no rule"))
	}
}

// requestWhatOutputsNeed spares the analysis whatever no output shows.
func (o *options) requestWhatOutputsNeed() {
	r := &o.request
	r.Series = strings.EqualFold(o.format, report.SeriesFormat)
	r.Plots = !o.noPlots || o.reportPath != ""
	r.RunGPUs = o.compare || o.rules != nil

	shown := o.quantities
	if r.Series || o.reportPath != "" {
		shown = report.AllQuantities()
	}
	r.Reading.Metrics, r.Samples, r.Network = report.Needs(shown)
	r.Samples = r.Samples && r.Plots

	namesProcesses := func(q report.Quantity) bool { return q.Is(report.Processes) && !q.Optional }
	r.Reading.Processes = r.By == analyze.ByProcess || r.PIDs != nil || r.Scope == observe.Tracked ||
		slices.ContainsFunc(o.quantities, namesProcesses)
}

// selection names the phases and the window that were asked for.
func (o *options) selection() string {
	var parts []string
	if o.phases != nil {
		parts = append(parts, "phase "+strings.Join(o.phases, ", "))
	}
	if w := o.request.Window; !w.IsOpen() {
		each := "each run "
		if o.repeats {
			each = "each execution "
		}
		parts = append(parts, each+w.String())
	}
	return strings.Join(parts, ", ")
}

var timeOfDay = regexp.MustCompile(`^\d\d?:\d\d`)

// checkQuotes catches -s 2026-04-14 09:00, whose second half would be taken for a log.
func checkQuotes(f *flags, logs []string) error {
	if f.start == "" && f.end == "" {
		return nil
	}
	for _, name := range logs {
		if !timeOfDay.MatchString(name) {
			continue
		}
		if _, err := os.Stat(name); err != nil {
			return cli.Usagef(`%s is no log; a date and its time go in quotes, as in -s "2026-04-14 09:00"`, name)
		}
	}
	return nil
}

// trimmed drops the blanks around each name, and then the empty names.
func trimmed(names []string) (kept []string) {
	for _, name := range names {
		name = strings.TrimSpace(name)
		if name != "" {
			kept = append(kept, name)
		}
	}
	return kept
}
