package analyze

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"gputrack/internal/csvlog"
	"gputrack/internal/reader/observe"
	"gputrack/internal/reader/timeline"
	"gputrack/internal/stats"
)

// This file says which of a directory's files are not read.
// A file that was named is never left out for what it holds.

// lostFile is a file without rows that may have been a log.
type lostFile struct{ name, fate string }

// isTrackerLog also holds for the Python tracker's logs.
func isTrackerLog(s *timeline.Source) bool {
	if s.Empty() || !s.Rows.First.Known() {
		return false
	}
	first := s.First()
	return first.Spans || first.HasProcesses && !strings.Contains(first.Tool, "nvidia-smi")
}

func isRealTrackerLog(s *timeline.Source) bool { return isTrackerLog(s) && !s.First().Simulated() }

// isStray reports whether a file was only found, and is another tool's log.
func isStray(s *timeline.Source) bool { return s.Guessed && !s.Empty() && !isTrackerLog(s) }

// canPassOver reports whether one among several files may go unread: a tracker
// that was killed at once or a driver that failed leaves no rows, and a directory holds other files too.
func canPassOver(f *observe.File, err error) bool {
	if errors.Is(err, csvlog.ErrEmpty) || errors.Is(err, csvlog.ErrNoRows) || errors.Is(err, csvlog.ErrNoUsableRow) {
		return true
	}
	cannotBeOpened := errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist)
	return f.Guessed && (cannotBeOpened || errors.Is(err, csvlog.ErrNoHeader))
}

// skip passes over a file that gave an error, and remembers it if a log may be lost with it.
func (in *inputs) skip(s *timeline.Source, err error) {
	if errors.Is(err, csvlog.ErrNoHeader) {
		in.warnings.add("skipped file", "%s %v; skipped", s.Name, csvlog.ErrNoHeader)
		return
	}
	in.warnings.add("skipped file", "%v; skipped", err)

	// A job's empty train.log is no loss, and beside the tracker's logs neither is another tool's.
	namedAsLog := !s.Guessed || strings.EqualFold(filepath.Ext(s.Unpacked()), ".csv")
	otherTools := s.Guessed && in.hasTrackerLogs && s.Outcome.HasHeader && !s.Outcome.Format1
	if !namedAsLog || otherTools || isCompanionName(s.File.File) {
		return
	}
	fate := "cannot be read"
	if errors.Is(err, csvlog.ErrEmpty) || errors.Is(err, csvlog.ErrNoRows) {
		fate = "is empty"
	}
	in.lostFiles = append(in.lostFiles, lostFile{s.Name, fate})
}

// leaveOut drops and names the sources for which there is a reason.
func (in *inputs) leaveOut(reason func(*timeline.Source) string) {
	in.sources = slices.DeleteFunc(in.sources, func(s *timeline.Source) bool {
		why := reason(s)
		if why != "" {
			in.warnings.add("file that is left out", "%s is left out, as it %s; to read it, name it on the command line", s.Name, why)
		}
		return why != ""
	})
}

// leaveOutAtFirstSight goes by the first rows.
func (in *inputs) leaveOutAtFirstSight() {
	in.leaveOut(func(s *timeline.Source) string {
		switch {
		case s.Guessed && !s.Empty() && s.First().Simulated():
			return "is simulated"
		case isStray(s) && !s.Rows.First.Known():
			return "has no times, and is not the tracker's"
		}
		return ""
	})
}

// A job's script may start another logger so long before or after the tracker.
const sameTimeSlack = stats.Minute

// leaveOutStrays drops other tools' logs that would count the tracker's GPUs again. It needs all rows.
func (in *inputs) leaveOutStrays() {
	var tracked stats.Intervals
	for _, s := range in.sources {
		if isRealTrackerLog(s) {
			rows := s.Rows.Interval()
			tracked.Add(stats.Interval{From: rows.From - sameTimeSlack, To: rows.To + sameTimeSlack})
		}
	}
	in.leaveOut(func(s *timeline.Source) string {
		switch rows := s.Rows.Interval(); {
		case !isStray(s):
			return ""
		case rows.Length() < stats.Second:
			return "has only a single table of GPUs"
		case tracked.Overlap(rows) > 0:
			return "is another tool's log of the same time as the tracker's"
		}
		return ""
	})
}

// leaveOutCopies drops the copies of logs without UUIDs, whose GPUs would count twice.
// It returns an error if a file may as well be another node's log. It needs all rows.
func (in *inputs) leaveOutCopies() (err error) {
	type likeness struct {
		rows observe.Period
		size int64
	}
	originals := map[likeness][]*timeline.Source{}
	in.leaveOut(func(s *timeline.Source) string {
		if s.Empty() || s.First().Device.File == "" {
			return ""
		}
		key := likeness{s.Rows, s.Size()}
		alike := originals[key]
		i := slices.IndexFunc(alike, func(other *timeline.Source) bool { return mayBeCopy(s, other) })
		switch {
		case i < 0 || !s.Guessed:
			originals[key] = append(alike, s)
		// Two nodes can share whole seconds and a steady power, as when both are idle, but not the same course.
		case stats.IsPrecise(s.Rows.First.Micros) || s.PowerVaries():
			return "is a copy of " + alike[i].Name
		case err == nil:
			err = fmt.Errorf("%s has the same times and readings as %s, and no UUIDs to tell a copy from another node's log; "+
				"name the files to read on the command line, and leave out any copy", s.Name, alike[i].Name)
		}
		return ""
	})
	return err
}
