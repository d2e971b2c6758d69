package main

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"

	"gputrack/internal/plot"
	"gputrack/internal/reader/analyze"
	"gputrack/internal/reader/input"
	"gputrack/internal/reader/report"
	"gputrack/internal/reader/report/figures"
	"gputrack/internal/reader/report/html"
	"gputrack/internal/safetext"
)

// An outputFile is a plot or the HTML page.
type outputFile struct {
	path  string
	write func(io.Writer) error
	// remedy says what to do if the file cannot be written.
	remedy string
	// dispensable makes a failure only a warning.
	dispensable bool
}

var looksLikeFile = regexp.MustCompile(`(?i)\.(csv|json|md|tex|txt|html?|png|svg|pdf)$`)

var layouts = map[string]figures.Layout{"panels": figures.Panels, "overlay": figures.Overlay, "sum": figures.Sum}

// checkSeries refuses a grouping that the series would not show.
func (o *options) checkSeries() {
	if strings.EqualFold(o.format, report.SeriesFormat) && !strings.EqualFold(o.by, string(analyze.ByGPU)) {
		o.check("--format series", fmt.Errorf("it has a row for each GPU and span, so it does not go with --by %s; "+
			"group its rows by their columns, or use --format csv", safetext.Line(o.by)))
	}
}

// writeOutputs prints the result first, so that it is there even if no file can be written.
func (o *options) writeOutputs(b *figures.Builder, logs []*input.File, stdout, notes io.Writer) error {
	if o.request.Plots {
		// Reading has left garbage behind, and a pool gives up its buffers only at the second collection.
		runtime.GC()
		debug.FreeOSMemory()
		// What remains of a few runs is mostly numbers, among which collecting often costs little.
		const fewRuns, growthPercent = 1000, 15
		if len(b.Runs) <= fewRuns {
			defer debug.SetGCPercent(debug.SetGCPercent(growthPercent))
		}
	}
	b.Layout = o.layout
	files := o.plotFiles(b, o.plotStem(logs, b.Logs)+o.selectionInName())
	if o.reportPath != "" {
		write := func(w io.Writer) error { return html.Write(w, *b) }
		files = append(files, outputFile{path: o.reportPath, write: write, remedy: "give --report another place"})
	}
	if err := o.write(stdout, b.Report); err != nil {
		return fmt.Errorf("cannot print the result: %w", err)
	}
	warn(notes, b.Warnings...)
	if looksLikeFile.MatchString(o.outputDir) {
		warn(notes, "-o "+safetext.Line(o.outputDir)+" names a directory for the plots, not a file; to save what is printed, use > FILE")
	}
	return saveAll(files, notes)
}

// plotFiles lists the pictures to draw. It adds a warning for each quantity that was named and is missing.
func (o *options) plotFiles(b *figures.Builder, stem string) (files []outputFile) {
	if !b.Start.Known() {
		return nil
	}
	if o.noPlots {
		for _, q := range o.quantities {
			if !q.Optional && !b.Has(q) {
				b.Warnings = append(b.Warnings, "the rows that were read have no value for "+q.Name)
			}
		}
		return nil
	}
	add := func(name string, write func(io.Writer) error) {
		files = append(files, outputFile{
			path:   fmt.Sprintf("%s.%s.%s", stem, name, o.plotFormat),
			write:  write,
			remedy: "choose another directory with -o, or give --no-plots",
			// A script that checks a budget goes by the status, and has no need of the plots.
			dispensable: o.rules != nil,
		})
	}
	for _, chart := range b.Charts() {
		add(chart.Name, func(w io.Writer) error { return plot.Write(w, chart.Drawing, o.plotFormat, o.plotSize) })
	}
	for _, q := range o.quantities {
		if _, err := b.Quantity(q); err != nil {
			if !q.Optional {
				b.Warnings = append(b.Warnings, err.Error())
			}
			continue
		}
		// The drawing is made anew, so that the points of dozens are never held together.
		add(q.Name, func(w io.Writer) error {
			drawing, err := b.Quantity(q)
			if err != nil {
				return err
			}
			return plot.Write(w, drawing, o.plotFormat, o.plotSize)
		})
	}
	return files
}

// plotStem is what the plots' paths begin with. Without -o, they go beside the
// logs if those are in one directory, and else into the working directory.
func (o *options) plotStem(files []*input.File, logs []analyze.Log) string {
	isLog := map[string]bool{}
	for _, log := range logs {
		isLog[log.Name] = true
	}
	name, commonDirectory := "report", ""
	for _, f := range files {
		if !isLog[f.Name] {
			continue
		}
		directory := filepath.Dir(f.Name)
		isElsewhere := commonDirectory != "" && directory != commonDirectory
		if isElsewhere || !f.IsRegular() {
			return filepath.Join(o.outputDir, name)
		}
		commonDirectory = directory
		if len(logs) == 1 {
			name = f.Stem()
		}
	}
	return filepath.Join(cmp.Or(o.outputDir, commonDirectory), name)
}

var unfitForName = regexp.MustCompile(`[^\pL\pN._+-]`)

// selectionInName keeps apart the plots of different jobs, labels, hosts, users or processes in the same logs, as in ".job-17".
func (o *options) selectionInName() string {
	var parts []string
	add := func(flag string, values []string) {
		if len(values) > 0 {
			parts = append(parts, "."+flag+"-"+strings.Join(values, "+"))
		}
	}
	add("job", o.request.Jobs)
	add("label", o.request.Labels)
	add("host", o.request.Hosts)
	add("user", o.request.Users)
	add("pid", o.request.PIDs)
	typed := strings.Join(parts, "")

	const longest = 80
	name := unfitForName.ReplaceAllString(typed, "_")
	name = strings.ToValidUTF8(name[:min(len(name), longest)], "")
	if name != typed {
		// A checksum stands for what was replaced or cut.
		name += fmt.Sprintf("-%08x", crc32.ChecksumIEEE([]byte(typed)))
	}
	return name
}

// saveAll says which files were written, and returns the first failure.
// It writes one at a time, since each takes much memory while it is drawn.
func saveAll(files []outputFile, notes io.Writer) (firstErr error) {
	var written []string
	for _, f := range files {
		err := f.save()
		switch {
		case err == nil:
			written = append(written, f.path)
		case f.dispensable:
			warn(notes, safetext.Line(err.Error()))
		default:
			firstErr = cmp.Or(firstErr, err)
		}
	}
	if written != nil {
		fmt.Fprintf(notes, "reader: wrote %s\n", safetext.Line(strings.Join(written, ", ")))
	}
	return firstErr
}

// save draws into memory first, so that an interrupt is unlikely to leave a temporary file behind.
func (f outputFile) save() error {
	var content bytes.Buffer
	if err := f.write(&content); err != nil {
		return fmt.Errorf("cannot draw %s: %w", f.path, err)
	}
	err := os.MkdirAll(filepath.Dir(f.path), 0o777)
	if err == nil {
		err = replaceFile(f.path, content.Bytes())
	}
	if err == nil {
		return nil
	}
	// The cause alone is enough, and the temporary file's name would only confuse.
	return fmt.Errorf("cannot write %s: %w; %s", f.path, cmp.Or(errors.Unwrap(err), err), f.remedy)
}

// replaceFile leaves either the whole content at the path, or what was there before.
// Like a plain write, it follows a link, keeps the file's permissions, and respects them.
func replaceFile(path string, content []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	older, err := os.Stat(path)
	exists := err == nil
	if exists && !older.Mode().IsRegular() {
		return os.WriteFile(path, content, 0o666) // A pipe or a device must stay one.
	}
	if exists {
		probe, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		probe.Close()
	}

	temporary := filepath.Join(filepath.Dir(path), ".reader-"+rand.Text())
	defer os.Remove(temporary)
	if err := os.WriteFile(temporary, content, 0o666); err != nil {
		return err
	}
	if exists {
		os.Chmod(temporary, older.Mode().Perm()) // Some file systems have no permissions.
	}
	return os.Rename(temporary, path)
}
