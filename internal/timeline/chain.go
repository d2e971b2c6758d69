package timeline

import (
	"cmp"
	"path/filepath"
	"slices"
	"sort"
	"time"

	"gputrack/internal/observe"
	"gputrack/internal/stats"
)

// Run identifies one execution of the user's work.
type Run struct {
	Job, Label string
	// Without a job: where and when its first log began.
	Place string
	Began int64
}

// Log is one logger's record while the clock ran forward, in however many files.
type Log struct {
	Runs map[Run]stats.Interval // as far as the plan knows them, each from its first row to its last
	// Repeats is set if the clock went back before it, and nothing in the log says so.
	Repeats bool

	parts []*part
	stats.Interval
	began   int64 // when the logger started, which may be before a step of the clock
	number  int   // in the order of starting
	era     int   // how often the clock has gone back
	before  *Log  // the same logger's record before that
	jobless Run
}

// Name is that of the log's first file.
func (l *Log) Name() string { return l.parts[0].source.Name }

// RunOf returns the run that rows with these labels belong to.
func (l *Log) RunOf(job, label string) Run {
	if job != "" {
		return Run{Job: job, Label: label}
	}
	return Run{Label: label, Place: l.jobless.Place, Began: l.jobless.Began}
}

type partEnd struct {
	*part
	at int64
}

// linkParts finds for each part the one that it continues, as a rotated file does.
func linkParts(parts []*part) {
	ends := map[observe.Device][]partEnd{}
	for _, p := range parts {
		for _, d := range p.devices {
			if !p.stopped && p.next == nil && p.To != observe.NoTime {
				ends[d.Device] = append(ends[d.Device], partEnd{p, d.To})
			}
		}
	}
	for _, list := range ends {
		slices.SortStableFunc(list, func(a, b partEnd) int { return cmp.Compare(a.at, b.at) })
	}
	// Exact matches choose first, since after a step of the clock only a microsecond tells them from others.
	for _, exact := range []bool{true, false} {
		for _, p := range parts {
			if p.previous == nil && p.To != observe.NoTime {
				p.link(ends[p.first.Device], exact)
			}
		}
	}
}

// reach is the time in which the part before p may have ended.
func (p *part) reach() (i stats.Interval, continues bool) {
	const ever = 1 << 60
	at, events := p.opening.From, cmp.Or(p.first.Events, &observe.Events{})
	switch {
	case !p.first.Spans && p.unzoned && isDaylightSavingHour(at):
		return stats.Interval{From: at - stats.Hour, To: at + stats.Hour}, true
	case !p.first.Spans:
		return stats.Interval{From: at - 24*stats.Hour, To: at - 1}, true
	case events.ClockStep:
		return stats.Interval{From: -ever, To: ever}, true
	case events.Resumed:
		return stats.Interval{From: -ever, To: at}, true
	}
	return stats.Interval{From: at - stats.Second, To: at + stats.Second}, p.opening.Length() > 0 || !events.Start
}

// isDaylightSavingHour tells an hour that comes twice from a second log of the same time. Between two
// logs only the calendar can: clocks go back early on a Sunday in autumn, north or south.
func isDaylightSavingHour(at int64) bool {
	wall := time.UnixMicro(at).UTC()
	return wall.Weekday() == time.Sunday && wall.Hour() < 4 &&
		slices.Contains([]time.Month{time.March, time.April, time.October, time.November}, wall.Month())
}

func (p *part) link(ends []partEnd, exact bool) {
	reach, continues := p.reach()
	at := p.opening.From
	if exact {
		reach, continues = stats.Interval{From: at, To: at}, continues && p.first.Spans
	}
	var best partEnd
	for i := sort.Search(len(ends), func(i int) bool { return ends[i].at >= reach.From }); continues && i < len(ends) && ends[i].at <= reach.To; i++ {
		if e := ends[i]; p.mayFollow(e) && (best.part == nil || max(e.at-at, at-e.at) < max(best.at-at, at-best.at)) {
			best = e
		}
	}
	if best.part != nil {
		best.next, p.previous, p.repeats = p, best.part, best.at > at+stats.Second || best.at > at && p.opening.Length() == 0
	}
}

func (p *part) mayFollow(e partEnd) bool {
	a, b, step := e.first, p.first, p.opening.From-e.at
	if e.next != nil || *a.Log != *b.Log && (a.Spans != b.Spans || !a.Spans) || a.Label != b.Label ||
		!a.Spans && (step > observe.GapSteps*max(e.step, p.step) || step <= 0 && step > -stats.Hour/2) {
		return false
	}
	for later := p; later != nil; later = later.next {
		if later == e.part {
			return false
		}
	}
	return true
}

// logsOf follows each chain of parts, and begins another log where the clock goes back.
func logsOf(parts []*part) (logs []*Log) {
	for _, first := range parts {
		var l *Log
		for p := first; p != nil && first.previous == nil; p = p.next {
			if l == nil || p.repeats {
				announced := p.first.Events != nil && p.first.Events.ClockStep
				l = &Log{Interval: p.Interval, began: first.From, number: len(logs), before: l, Repeats: p.repeats && !announced}
				logs = append(logs, l)
			}
			l.parts, l.Interval = append(l.parts, p), l.Hull(p.Interval)
		}
	}
	nameRuns(logs)
	return logs
}

// nameRuns says which run the rows without a job belong to. Trackers that have ranks and
// share a label, and other tools' files in one directory, are one run while they overlap.
func nameRuns(logs []*Log) {
	type family struct{ label, directory string }
	type overlap struct {
		run Run
		end int64
	}
	latest := map[family]*overlap{}
	overlaps := make(map[*Log]*overlap, len(logs))
	for _, l := range logs {
		first := l.parts[0].first
		o, f := &overlap{Run{Place: cmp.Or(first.Host, first.Device.ID), Began: l.began}, l.To}, family{label: first.Label}
		if !first.Spans {
			o.run.Place, f.directory = l.parts[0].source.Unpacked(), filepath.Dir(l.Name())
		}
		switch earlier := latest[f]; {
		case l.before != nil:
			o = overlaps[l.before]
		case first.Spans && first.Rank == "" || l.To == observe.NoTime:
		case earlier != nil && (l.From < earlier.end || l.From == earlier.run.Began):
			o = earlier
		default:
			latest[f] = o
		}
		overlaps[l], o.end, l.jobless, l.Runs = o, max(o.end, l.To), o.run, map[Run]stats.Interval{}
		for _, p := range l.parts {
			for job, rows := range p.jobs {
				run := l.RunOf(job.Job, job.Label)
				if earlier, known := l.Runs[run]; known {
					rows = rows.Hull(earlier)
				}
				l.Runs[run] = rows
			}
		}
	}
}

// orderByEra puts the logs of some GPUs in the order in which they were written. Each step back of
// the clock begins an era; a log is in it if it has that step, or reaches past the time before it.
func orderByEra(logs []*Log) {
	var steps []*Log
	for _, l := range logs {
		if l.before != nil {
			steps = append(steps, l)
		}
	}
	for changed, rounds := true, 0; changed && rounds <= len(steps); rounds++ {
		changed = false
		for _, l := range logs {
			era := l.era
			if l.before != nil {
				era = max(era, l.before.era+1)
			}
			for _, step := range steps {
				if l.before == nil && l.began != step.began && (l.To > step.before.To+stats.Minute || l.From > step.before.To) {
					era = max(era, step.era)
				}
			}
			changed, l.era = changed || era != l.era, era
		}
	}
	slices.SortStableFunc(logs, func(a, b *Log) int { return cmp.Or(cmp.Compare(a.era, b.era), cmp.Compare(a.From, b.From)) })
}
