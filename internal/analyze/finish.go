package analyze

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gputrack/internal/csvlog"
	"gputrack/internal/stats"
)

// result closes the books on all GPUs.
func (c *collector) result() *Result {
	r := &Result{
		By: c.request.By, Start: c.covered.first, End: c.covered.last, Logs: c.logs,
		Simulated: c.simulated, Metrics: c.request.Reading.Metrics, Phases: c.phases.phases,
	}
	tracks := slices.DeleteFunc(slices.Clone(c.ordered), func(t *track) bool { return !t.listed })
	slices.SortStableFunc(tracks, func(a, b *track) int {
		if a.hasUUID && b.hasUUID {
			return cmp.Compare(a.ID, b.ID)
		}
		return cmp.Or(compareNames(a.Log, b.Log), compareNames(a.Host, b.Host), compareNames(a.ID, b.ID))
	})
	boards := map[string]bool{}
	for _, t := range tracks {
		t.close(len(c.logs) > 1)
		r.GPUs = append(r.GPUs, &t.GPU)
		if s := t.sampling(); s.Source != "" && !slices.ContainsFunc(r.Samplings, s.like) {
			r.Samplings = append(r.Samplings, s)
		}
		switch {
		case t.Board == "":
			r.Total.Merge(t.Usage)
			r.Boards++
		case !boards[t.Board]:
			r.Total.Merge(c.boardFor(boardKey{uuid: t.Board}).usage())
			boards[t.Board] = true
			r.Boards++
		}
		if r.Scope == DefaultScope {
			r.Scope = t.Scope
		} else if t.Scope != r.Scope && t.Scope != DefaultScope {
			r.Scope = MixedScope
		}
	}
	shortenNames(r.GPUs)
	r.Scope = cmp.Or(r.Scope, c.request.Scope, Tracked)
	switch r.By {
	case ByGPU:
	case ByProcess:
		r.Groups = processGroups(tracks)
	default:
		r.Groups = c.sharedGroups(tracks)
	}
	c.explain(r, tracks)
	return r
}

func (t *track) close(severalLogs bool) {
	t.ledger.Close()
	for _, s := range t.ordered {
		if t.ledger.Shuffled() {
			s.Usage = stats.Usage{}
		}
		t.mergePolls(&s.Tally)
		t.Usage.Merge(s.Usage)
	}
	t.Covered, t.Coverage = t.ledger.Covered(), t.ledger.Coverage(t.Usage)
	if !t.ledger.Shuffled() {
		t.Gaps = t.ledger.Gaps()
	}
	if samples := t.PowerSamples; samples != nil {
		// Samples of only a part, as from one log of several, would hide the rest.
		if sampled := samples.Covered(0).Hull(samples.Covered(samples.Len() - 1)); sampled.Hours() < 0.9*t.Usage.Hours() {
			t.PowerSamples = nil
		}
	}
	t.EverOccupied = t.EverOccupied || t.Shared || len(t.pids) > 0
	t.Throttling.ByReason = map[csvlog.Throttle]float64{}
	for bit, polls := range t.byReason {
		if polls > 0 {
			t.Throttling.ByReason[1<<bit] = polls
		}
	}
	t.Name = cmp.Or(t.ID, Unnamed)
	if !t.hasUUID && t.Host != "" {
		t.Name = t.Host + ":" + t.Name
	}
	if !t.hasUUID && severalLogs {
		t.Name = t.Log + ":" + t.Name
	}
}

// sampling takes a log's longest span, if it recurs, for its interval, since events only shorten spans.
func (t *track) sampling() Sampling {
	rounded := func(micros float64, digits int) int64 {
		unit := math.Pow10(max(0, int(math.Log10(micros+1))+1-digits))
		return int64(math.Round(micros/unit) * unit)
	}
	switch span := t.longestSpan; {
	case span.length == 0:
		return Sampling{Source: t.source, Poll: rounded(float64(t.ledger.Step()), 2)}
	case span.recurs:
		return Sampling{t.source, rounded(float64(span.length)/span.polls, 2), span.length}
	default: // the run was too short to show its interval
		return Sampling{Source: t.source, Poll: rounded(float64(span.length)/span.polls, 1)}
	}
}

func (s Sampling) like(other Sampling) bool {
	return s.Source == other.Source && s.Poll <= 2*other.Poll && other.Poll <= 2*s.Poll
}

// shortenNames cuts UUIDs after their first group of digits, where that keeps them apart.
func shortenNames(gpus []*GPU) {
	const firstGroup = len("GPU-1710cf53")
	counts := map[string]int{}
	for _, g := range gpus {
		if g.Short = g.Name; g.Log == "" && len(g.Name) > firstGroup && g.Name[firstGroup] == '-' {
			g.Short = g.Name[:firstGroup]
		}
		counts[g.Short]++
	}
	for _, g := range gpus {
		if counts[g.Short] > 1 {
			g.Short = g.Name
		}
	}
}

// sharedGroups pools the GPUs' shares that have one name.
func (c *collector) sharedGroups(tracks []*track) []Group {
	groups, counted := map[string]*Group{}, map[boardKey]bool{}
	for _, t := range tracks {
		for _, s := range t.ordered {
			if s.start == math.MaxInt64 || c.request.By == ByPhase && s.name == "" && s.Polls == 0 && math.IsNaN(s.Usage.Hours()) {
				continue
			}
			if groups[s.name] == nil {
				groups[s.name] = &Group{Name: s.name, PID: csvlog.NoPID, Hours: math.NaN(), start: s.start}
			}
			g := groups[s.name]
			g.mergePolls(&s.Tally)
			g.GPUs, g.start = append(g.GPUs, &t.GPU), min(g.start, s.start)
			raise(&g.Hours, s.Usage.Hours())
			if key := (boardKey{t.Board, true, s.name}); t.Board == "" {
				g.Usage.Merge(s.Usage)
			} else if !counted[key] {
				g.Usage.Merge(c.boardFor(key).usage())
				counted[key] = true
			}
		}
	}
	var sorted []Group
	for _, g := range groups {
		sorted = append(sorted, *g)
	}
	slices.SortFunc(sorted, func(a, b Group) int {
		if c.request.By == ByPhase && a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return compareNames(a.Name, b.Name)
	})
	return sorted
}

func processGroups(tracks []*track) (groups []Group) {
	for _, t := range tracks {
		for _, g := range slices.SortedFunc(maps.Values(t.processes), func(a, b *Group) int {
			return cmp.Or(cmp.Compare(a.PID, b.PID), cmp.Compare(a.Process, b.Process))
		}) {
			g.Name, g.GPUs = strings.TrimSpace(fmt.Sprint(g.PID, " ", g.Process)), []*GPU{&t.GPU}
			groups = append(groups, *g)
		}
	}
	return groups
}

// compareNames puts node2 before node10.
func compareNames(a, b string) int {
	stemA, stemB := strings.TrimRight(a, "0123456789"), strings.TrimRight(b, "0123456789")
	return cmp.Or(cmp.Compare(stemA, stemB), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

// ByPlace returns the GPUs by host and index, as they stand in the machine.
func (r *Result) ByPlace() []*GPU {
	gpus := slices.Clone(r.GPUs)
	slices.SortStableFunc(gpus, func(a, b *GPU) int {
		return cmp.Or(compareNames(a.Host, b.Host), compareNames(a.Log, b.Log), compareNames(a.Index, b.Index))
	})
	return gpus
}
