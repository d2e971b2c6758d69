package analyze

import (
	"cmp"
	"slices"
	"strings"

	"gputrack/internal/csvlog"
	"gputrack/internal/stats"
)

// How many names are kept for display; the figures do not depend on them.
const (
	maxNames  = 64
	maxPIDs   = 256
	maxPhases = 5000
)

func isSimulated(l *csvlog.Labels) bool {
	return l.HasEvent(csvlog.EventSimulated) || strings.HasPrefix(l.Model, "Simulated ")
}

func appendName(names []string, name string) []string {
	if name == "" || len(names) == maxNames || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

// noteLabels takes in the text of an observation that counts.
func (c *collector) noteLabels(t *track, s *share, rows []csvlog.Record, when stats.Interval) error {
	s.start = min(s.start, when.From)
	for i := range rows {
		l := rows[i].Labels
		if l.PID != csvlog.NoPID && len(t.pids) < maxPIDs && !slices.Contains(t.pids, l.PID) {
			t.pids = append(t.pids, l.PID)
		}
	}
	if err := c.admitProcesses(t, rows, when.From); err != nil {
		return err
	}
	l := rows[0].Labels
	if l.Events != nil {
		t.noteFaults(l, when.To)
	}
	if l == t.described {
		return nil
	}
	t.described, t.listed, t.source = l, true, l.Layout.Source
	t.Host, t.Index, t.Model = cmp.Or(t.Host, l.Host), cmp.Or(t.Index, l.Index), cmp.Or(t.Model, l.Model)
	t.Jobs = appendName(t.Jobs, l.Job)
	for i := range rows {
		t.Ranks = appendName(t.Ranks, rows[i].Labels.Rank)
	}
	if scope := c.targets[l.Slot].scope; t.Scope == DefaultScope {
		t.Scope = scope
	} else if t.Scope != scope {
		t.Scope = MixedScope
	}
	t.HasProcessRows = t.HasProcessRows || l.Layout.Processes
	c.phases.note(t, l.Phase, when.From)
	return nil
}

func (t *track) noteFaults(l *csvlog.Labels, at int64) {
	for _, event := range l.Events {
		if event == csvlog.EventGPULost || strings.HasPrefix(event, csvlog.EventXidPrefix) {
			t.noteFault(event, at)
		}
	}
}

func (t *track) noteFault(event string, at int64) {
	when := stats.Interval{From: at, To: at}
	if i := slices.IndexFunc(t.Faults, func(f Fault) bool { return f.Event == event }); i >= 0 {
		if f := &t.Faults[i]; at > f.When.To || at < f.When.From { // not another log's copy of it
			f.Count, f.When = f.Count+1, f.When.Hull(when)
		}
	} else if len(t.Faults) < maxNames {
		t.Faults = append(t.Faults, Fault{Event: event, Count: 1, When: when})
	}
}

// phaseList follows the phases of the first GPU that has any: a job's GPUs go through them together.
type phaseList struct {
	leader *track
	phases []Phase
}

func (p *phaseList) note(t *track, name string, start int64) {
	if p.leader == nil && name != "" {
		p.leader = t
	}
	last := len(p.phases) - 1
	if t != p.leader || last >= maxPhases || last >= 0 && (p.phases[last].Name == name || start < p.phases[last].Start) {
		return
	}
	if last == maxPhases-1 {
		name = "" // so that no name is shown for time that is not its own
	}
	p.phases = append(p.phases, Phase{name, start})
}

// seenLabels is what the logs offer, to explain a selection that finds nothing.
type seenLabels struct {
	gpus, jobs, phases []string
	matchedGPUs        []string // the selectors that found a GPU
	spanCutByWindow    bool
}

func (s *seenLabels) add(l *csvlog.Labels, request *Request) {
	if len(request.GPUs)+len(request.Jobs)+len(request.Phases) == 0 {
		return
	}
	name := cmp.Or(l.MIG, l.GPU)
	if l.Index != "" && l.Index != name {
		name = l.Index + " = " + name
	}
	s.gpus, s.jobs, s.phases = appendName(s.gpus, name), appendName(s.jobs, l.Job), appendName(s.phases, l.Phase)
	for _, selector := range request.GPUs {
		if !slices.Contains(s.matchedGPUs, selector) && selectsGPU(selector, l) {
			s.matchedGPUs = append(s.matchedGPUs, selector)
		}
	}
}
