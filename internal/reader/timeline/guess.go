package timeline

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"

	"gputrack/internal/reader/observe"
	"gputrack/internal/stats"
)

// This file guesses which rows and files belong together, for logs without a tracker's id:
// those of other tools, and those of earlier trackers.

// headerBeginsLog reports whether the header above an observation begins another log.
// A shell loop repeats the header before every round, and that begins nothing.
func (s *logSplitter) headerBeginsLog(o *observe.Observation, back int64) bool {
	if o.Spans {
		return true
	}
	jump := endOfFirstRow(o) - s.clock
	jumpsBack := back > 0 || jump < -stats.Second
	jumpsAhead := s.repeated && jump > observe.GapSteps*s.latestStep
	// Without UUIDs, package foreign has refused a joined log unless its readings are those of the same GPUs.
	isSecondLogger := !o.HasProcesses && s.repeated && jump < -stats.Second
	return hasUUID(o) && (jumpsBack || jumpsAhead) || isSecondLogger
}

func hasUUID(o *observe.Observation) bool { return o.Device.File == "" }

// guessTransition says why a single poll lies so far back from the one before it.
func (s *logSplitter) guessTransition(o *observe.Observation, back int64) transition {
	fitsChange := o.Offset == observe.NoZone && fitsRepeatedHour(o.From+back, o.From, s.latestStep)
	mayRepeatHour := fitsChange && isNightOfChange(o.From)
	if o.From == s.began && (stats.IsPrecise(o.From) || !mayRepeatHour) {
		return nextLog // A copy was joined without its header.
	}
	s.stepsBack++
	// A wall clock without a zone goes back more easily than Unix time does.
	tolerated := longestDisorder
	if o.Offset == observe.NoZone {
		tolerated = min(tolerated, observe.GapSteps*s.latestStep)
	}
	switch {
	case back <= tolerated:
		return outOfOrder
	case !fitsChange:
		return headlessLog
	case mayRepeatHour, isUndated(o.From), o.HasProcesses && o.HasPower:
		// The last is the Python tracker's log, which must open in every country.
		return clockReset
	}
	return doubtfulHour
}

// endOfPreviousPolls is the time in which the part before one of single polls may have ended.
func (p *part) endOfPreviousPolls() stats.Interval {
	at := p.firstRow.From
	return stats.Interval{From: at - max(stats.Hour, observe.GapSteps*p.latestStep), To: at - 1}
}

// pollsMayFollow reports whether a part of single polls may continue another.
func (p *part) pollsMayFollow(before partEnd) bool {
	usual := max(before.latestStep, p.latestStep)
	longest := observe.GapSteps * usual
	// A file that lies elsewhere, or begins after the next poll was due, is no rotation.
	if filepath.Dir(before.source.Name) != filepath.Dir(p.source.Name) {
		longest = 0
	} else if before.source != p.source {
		longest = usual * 3 / 2
	}
	step := p.firstRow.From - before.at
	return *before.first.Capabilities == *p.first.Capabilities && step > 0 && step <= longest
}

// likeness tells apart the trackers of one node, which all rotate their files at the same time.
// Each sign that b continues a weighs more than all that are listed after it.
func likeness(a, b *part) int {
	endsWithMark := a.last.Events != nil && a.last.Events.Mark
	return score(
		a.last.Rank == b.first.Rank,
		a.last.Job == b.first.Job,
		len(a.devices) == len(b.devices),
		a.last.Phase == b.first.Phase || endsWithMark,
		a.longestSpan == b.longestSpan,
		a.source != b.source && a.nameWithoutStamp() == b.nameWithoutStamp())
}

// The names of a tracker's rotated files differ only in this.
var stampInName = regexp.MustCompile(`_\d{8}-\d{6}`)

func (p *part) nameWithoutStamp() string {
	return stampInName.ReplaceAllString(p.source.Unpacked(), "")
}

// guessFamily returns what the other parts of a run without a job are likely to have in common with this one.
func (p *part) guessFamily() family {
	f := family{label: p.first.Label}
	if !p.first.Spans {
		f.directory = filepath.Dir(p.source.Name)
	} else if p.first.Rank == "" {
		name := func(d observe.Device) string { return d.ID + d.MIG }
		byID := func(a, b deviceTime) int { return cmp.Compare(name(a.Device()), name(b.Device())) }
		f.device = slices.MinFunc(p.devices, byID).Device()
	}
	return f
}

// seemsPartOf reports whether the part belongs to the latest run of its family.
//
// A tracker's file that does not begin with its start belongs to a run that has not stopped, even if files
// between them are missing. Ranks, and other tools' files, are one run while they overlap. A tracker
// without a rank is a run of its own, which only a copy of it overlaps from the very start.
func (p *part) seemsPartOf(run *joblessRun) bool {
	_, isContinuation := p.endOfPrevious()
	if p.first.Spans && isContinuation && (!run.stopped || p.From < run.To) {
		return true
	}
	standsAlone := p.first.Spans && p.first.Rank == ""
	return p.From == run.From || p.From < run.To && !standsAlone
}
