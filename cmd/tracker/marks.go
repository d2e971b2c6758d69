package main

import (
	"fmt"
	"os"
	"slices"

	"gputrack/internal/csvlog"
	"gputrack/internal/marks"
	"gputrack/internal/proc"
	"gputrack/internal/record"
)

// openMarkDir goes by the machine's own name, since a shell outside the job
// does not know Slurm's.
func openMarkDir() (marks.Dir, error) {
	host, err := os.Hostname()
	if err != nil {
		return marks.Dir{}, err
	}
	return marks.OpenDir(os.Getenv(marks.DirVariable), host)
}

// sendMark fails only under --strict, because job scripts run with set -e.
func sendMark(o *options, console *console) error {
	dir, err := openMarkDir()
	heard := false
	if err == nil {
		heard, err = marks.Send(dir.File(o.job.ID), o.mark)
	}
	switch {
	case err != nil:
		err = fmt.Errorf("the mark was not sent: %w", err)
	case !heard:
		err = fmt.Errorf("no tracker of yours runs here yet; only one that starts within %v will get the mark", marks.Grace)
	}
	if err == nil || o.strict {
		return err
	}
	console.inform(err.Error())
	return nil
}

// exportMarkFile tells the command and the recorder where marks go. They reach
// as far as the tracking does: the whole job, else all ranks, else just this command.
func exportMarkFile(o *options) (cleanUp func()) {
	path, cleanUp := os.DevNull, func() {}
	// On failure the recorder meets the same fault, and reports it.
	dir, err := openMarkDir()
	if err == nil && o.job.ID != "" {
		path = dir.File(o.job.ID)
	} else if table, tableErr := proc.NewTable("/proc"); err == nil && tableErr == nil {
		root, found := o.launcher(table, os.Getpid())
		if !found {
			root = table.Self()
		}
		path = dir.CommandFile(root.PID, root.Stat.Starttime)
		cleanUp = func() { marks.Discard(path) }
	}
	os.Setenv(marks.FileVariable, path)
	return cleanUp
}

// followMarks sends each mark to out, and returns the phase that was announced
// just before the start, if any.
func followMarks(o *options, out chan<- record.Mark) (phase string, stop func(), err error) {
	dir, err := openMarkDir()
	if err != nil {
		return "", nil, err
	}
	paths := []string{dir.File(""), dir.File(o.job.ID)}
	if path := os.Getenv(marks.FileVariable); len(o.command) > 0 && path != os.DevNull {
		paths = append(paths, path)
	}
	watcher, err := dir.Watch(slices.Compact(paths)...)
	if err != nil {
		return "", nil, err
	}
	if earlier := watcher.Pending(); len(earlier) > 0 {
		phase = earlier[len(earlier)-1]
	}
	go watcher.Run(func(phases []string) { out <- markFor(phases) })
	return phase, watcher.Close, nil
}

// markFor makes one mark of those that came too close together for a row each.
func markFor(phases []string) record.Mark {
	phases = slices.Compact(phases) // every rank may announce the same phase
	last := phases[len(phases)-1]
	mark := record.Mark{Phase: last, Event: csvlog.EventMark, Note: "phase " + last + " begins"}
	if len(phases) > 1 {
		mark.Note += fmt.Sprintf(", after %d too short to record", len(phases)-1)
	}
	return mark
}
