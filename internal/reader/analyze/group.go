package analyze

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gputrack/internal/reader/observe"
	"gputrack/internal/stats"
)

// This file makes the rows of --by. Each run's subtotals are folded by their group's name as soon
// as the run is complete, and the runs' groups are folded in the same way at the end.

// Group is a row of a table that is not by GPU.
type Group struct {
	Name string
	Figures
	GPUs []*GPU // They are over all runs.
	Runs []*Run // These have a part in it.
	// Seconds is the longest that any one of its GPUs was recorded. RunSeconds is that within each run, summed.
	Seconds, RunSeconds float64
	Count               int   // A phase began so often.
	Work                Works // Only a phase, a run, a job and a label have it.

	// Only a process has these.
	PID           int
	Process, User string
	Lifetime      observe.Period

	process *Process
	start   int64
	members []member
}

// groupName says which row of --by a subtotal belongs to. A run gets its name last, so that is empty here.
func (s *subtotal) groupName(by Grouping) string {
	switch by {
	case ByHost:
		return s.host
	case ByJob:
		return s.runID.Job
	case ByLabel:
		return s.runID.Label
	case ByPhase:
		return s.phase
	case ByModel:
		return s.model
	}
	return s.periodOrUser
}

// noteGroup is called when a subtotal first counts, at this time.
func (a *aggregator) noteGroup(s *subtotal, start int64) error {
	by, open := a.request.By, s.gpu.open
	_, known := open.groupStarts[s.groupName(by)]
	if known || by == ByGPU || by == ByProcess || s.countsFor&by.madeOf() == 0 {
		return nil
	}
	if open.groupStarts == nil {
		open.groupStarts = map[string]int64{}
	}
	open.groupStarts[s.groupName(by)] = start
	return a.runs.countGroup()
}

// member is one GPU's part in a group.
type member struct {
	gpu     *GPU // It is over all runs.
	time    int64
	repeats int
	limits
}

type limits struct{ capacity, usable, power float64 }

func (f *Figures) limits() limits { return limits{f.Capacity, f.Usable, f.PowerLimit} }

// keepLimitsThatAgree makes a limit of several GPUs unknown unless one of them has the same.
func (f *Figures) keepLimitsThatAgree(one limits) {
	f.Capacity = stats.KnownIf(f.Capacity == one.capacity, f.Capacity)
	f.Usable = stats.KnownIf(f.Usable == one.usable, f.Usable)
	f.PowerLimit = stats.KnownIf(f.PowerLimit == one.power, f.PowerLimit)
}

// appendMember merges a member into the last one if they are the same GPU.
func appendMember(members []member, m member) []member {
	if len(members) == 0 || members[len(members)-1].gpu != m.gpu {
		return append(members, m)
	}
	last := &members[len(members)-1]
	last.time += m.time
	last.repeats += m.repeats
	stats.UpdateMax(&last.capacity, m.capacity)
	stats.UpdateMax(&last.usable, m.usable)
	stats.UpdateMax(&last.power, m.power)
	return members
}

// longest returns the most seconds and the most repeats that any of a group's GPUs has.
// They are not summed, since a job's GPUs go through a phase together.
func (g *Group) longest() (seconds float64, repeats int) {
	for _, m := range g.members {
		seconds = max(seconds, float64(m.time)/float64(stats.Second))
		repeats = max(repeats, m.repeats)
	}
	return seconds, repeats
}

// makeGroups gives a complete run its groups. It is given the GPUs of the run's share.
func (t *runTable) makeGroups(run *Run, gpus []*GPU) {
	if t.request.By.madeOf() == forRun {
		gpus = run.GPUs
	}
	counted := 0
	byName := map[string]*Group{}
	for _, g := range gpus {
		switch t.request.By {
		case ByGPU:
		case ByProcess:
			counted += len(g.Processes)
			for _, p := range g.Processes {
				run.groups = append(run.groups, groupOfProcess(p, g))
			}
		default:
			counted += len(g.open.groupStarts)
			for _, s := range g.open.subtotals {
				name := s.groupName(t.request.By)
				if byName[name] == nil {
					byName[name] = &Group{Name: name, Figures: noFigures, PID: observe.NoPID, start: math.MaxInt64}
					run.groups = append(run.groups, byName[name])
				}
				byName[name].addSubtotal(s, g.open.groupStarts[name])
			}
		}
	}
	for _, group := range run.groups {
		group.RunSeconds, group.Count = group.longest()
		switch t.request.By {
		case ByPhase:
			group.Work = run.phaseWork[group.Name]
		case ByRun, ByJob, ByLabel:
			group.Work = slices.Clone(run.Work)
		}
	}
	run.phaseWork = nil
	// Each GPU's part in a group has counted against the limit so far.
	t.groups.Add(int64(len(run.groups) - counted))
}

func (g *Group) addSubtotal(s *subtotal, start int64) {
	figures := s.Figures
	if s.phasePower.Known() {
		figures.Power = s.phasePower
	}
	g.add(&figures)
	g.start = min(g.start, start)
	g.members = appendMember(g.members, member{s.gpu.Overall, s.time, s.repeats, s.limits()})
}

func groupOfProcess(p *Process, on *GPU) *Group {
	return &Group{
		Name: strings.TrimSpace(fmt.Sprint(p.PID, " ", p.Name)),
		PID:  p.PID, Process: p.Name, User: p.User, process: p, Lifetime: p.lifetime.Period,
		Figures: Figures{
			Polls: p.Polls, Memory: p.Memory, Metrics: p.Metrics, Shared: p.shared, Occupied: true,
			Charged:  Charge{Usage: p.usage, applies: p.usage.Hours() > 0},
			Capacity: on.Capacity, Usable: on.Usable, PowerLimit: on.PowerLimit, WholePeak: unknown,
		},
		members: []member{{gpu: on.Overall, time: p.Time, limits: on.limits()}},
	}
}

// groupsOfResult folds the runs' groups into the rows of the table.
func groupsOfResult(r *Result) (rows []*Group) {
	type key struct {
		name  string
		gpu   *GPU // A process has a row on each of its GPUs.
		reuse int  // A job id that was used again has a row for each job.
	}
	byKey := map[key]*Group{}
	for _, run := range r.Runs {
		for _, part := range run.groups {
			// The poll before a phase that begins with the tracker is no row.
			isEmpty := part.Name == "" && part.Polls == 0 && math.IsNaN(part.Usage.Hours())
			if r.By == ByPhase && isEmpty {
				continue
			}
			if r.By == ByRun {
				part.Name = run.Name
			}
			k := key{name: part.Name}
			if r.By == ByProcess {
				k.gpu = part.members[0].gpu
			}
			if r.By == ByJob {
				k.reuse = run.JobReuse
			}
			if row := byKey[k]; row != nil && (r.By != ByProcess || row.process.absorb(part.process)) {
				row.addGroup(part)
			} else {
				byKey[k] = part
				rows = append(rows, part)
			}
			byKey[k].Runs = append(byKey[k].Runs, run)
		}
		run.groups = nil
	}

	places := map[*GPU]int{}
	for i, g := range r.GPUs {
		places[g] = i
	}
	for _, row := range rows {
		row.settleMembers(places)
	}
	slices.SortStableFunc(rows, func(a, b *Group) int {
		switch r.By {
		case ByRun:
			return 0
		case ByProcess:
			byGPU := cmp.Compare(places[a.GPUs[0]], places[b.GPUs[0]])
			byStart := cmp.Compare(a.Lifetime.First.Micros, b.Lifetime.First.Micros)
			return cmp.Or(byGPU, byStart, cmp.Compare(a.PID, b.PID), cmp.Compare(a.Process, b.Process))
		case ByUser:
			// Nobody's time comes last, so that a run is counted in the row of a user.
			if a.Name == "" || b.Name == "" {
				return cmp.Compare(b.Name, a.Name)
			}
		case ByPhase:
			return cmp.Or(cmp.Compare(a.start, b.start), compareNames(a.Name, b.Name))
		}
		return compareNames(a.Name, b.Name)
	})
	return rows
}

func (g *Group) addGroup(other *Group) {
	g.add(&other.Figures)
	g.Lifetime.Join(other.Lifetime)
	g.Count += other.Count
	g.Work.add(other.Work...)
	g.RunSeconds += other.RunSeconds
	g.start = min(g.start, other.start)
	g.members = append(g.members, other.members...)
}

// settleMembers works out what goes by each GPU's part over all runs. It is told the GPUs' places in the result.
func (g *Group) settleMembers(places map[*GPU]int) {
	parts := g.members
	slices.SortStableFunc(parts, func(a, b member) int { return cmp.Compare(places[a.gpu], places[b.gpu]) })
	g.members = nil
	for _, m := range parts {
		g.members = appendMember(g.members, m)
	}
	for _, m := range g.members {
		g.GPUs = append(g.GPUs, m.gpu)
		g.keepLimitsThatAgree(m.limits)
	}
	g.Seconds, _ = g.longest()
	if g.Seconds == 0 {
		g.Seconds, g.RunSeconds = unknown, unknown
	}
	g.members = nil
}
