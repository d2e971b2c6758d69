// Command reader turns GPU logs into statistics, findings and plots.
package main

import (
	"cmp"
	"errors"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"gputrack/internal/analyze"
	"gputrack/internal/cli"
	"gputrack/internal/findings"
	"gputrack/internal/input"
	"gputrack/internal/report"
	"gputrack/internal/safetext"
)

func main() {
	debug.SetGCPercent(50) // login nodes are short of memory
	os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	var f flags
	command := newCommand(&f)
	err := command.Parse(args, stdout)
	if f.plotTyped = command.Flags.Changed("plot"); err == nil {
		err = checkQuotes(args, &f, command.Flags.Args())
	}
	if err == nil {
		err = read(&f, command.Flags.Args(), stdin, stdout, stderr)
	}
	return command.Exit(err, stderr)
}

func read(f *flags, arguments []string, stdin io.Reader, stdout, stderr io.Writer) error {
	j, err := newJob(f, arguments)
	if err != nil {
		return err
	}
	files, err := input.Find(j.paths, stdin, f.recursive)
	if err != nil {
		return err
	}
	j.request.Files = files.Files
	for _, file := range j.request.Files {
		defer file.Close()
	}
	notes := stderr
	if f.quiet {
		notes = io.Discard
	}
	bar := newProgress(j.request.Files, notes)
	var found findings.List
	j.request.Progress, j.request.Judge = bar, found.Judge
	var traces report.Traces
	j.traceRuns(&traces)
	result, err := analyze.Analyze(&j.request)
	bar.clear()
	if files.LeftOut != "" && errors.As(err, new(analyze.NoLogError)) && !slices.Contains(j.paths, input.Stdin) {
		f.recursive = true // what looked like logs at the top are none
		return read(f, arguments, stdin, stdout, stderr)
	} else if files.LeftOut != "" {
		result.Warnings = append(result.Warnings, safetext.Line("logs further down, as in "+files.LeftOut+", are left out; -r reads them too"))
	}
	if err != nil {
		warn(notes, result.Warnings)
		return err
	}
	defer result.Series.Close()
	result.Warnings = append(result.Warnings, found.Warnings(result)...)
	r := &report.Report{
		Result: result, Findings: found.Of(result), Quantities: j.quantities, Traces: &traces,
		Title: f.title, Elapsed: f.elapsed, Bare: f.bare, CarbonIntensity: j.carbonIntensity, Version: cli.Version(), Now: time.Now(),
	}
	j.compareRuns(r)
	return cmp.Or(j.deliver(r, stdout, notes), j.enforceBudget(r, stderr))
}
