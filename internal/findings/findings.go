// Package findings says in plain words what went wrong in a run. A false alarm
// costs more than a miss, so each rule stays silent when in doubt.
package findings

import (
	"fmt"
	"math"
	"strings"
	"sync"

	"gputrack/internal/analyze"
	"gputrack/internal/stats"
	"gputrack/internal/words"
)

// Finding is one thing worth knowing about one or many GPUs.
type Finding struct {
	Kind     string
	Run      *analyze.Run
	GPUs     []*analyze.GPU
	When     stats.Interval
	Evidence map[string]float64 // each name ends in its unit
	GPUHours float64            // what it cost; NaN where that cannot be said
	KWh      float64
	Message  string
	Advice   string
}

// rules are in the order of their findings: the gravest first. To add a kind
// of finding, write its rule in a file of its own and list it here.
var rules = []func(*analyze.Run) []Finding{
	faults, nearCapacity, memoryGrowth, unusedGPUs, idleStretches, stragglers, throttled, gaps,
}

// List gathers the findings of runs as each becomes complete. Its zero value is ready.
type List struct {
	mutex sync.Mutex
	byRun map[*analyze.Run][]Finding
}

// Judge applies every rule to a run; it is an analyze.Request's Judge.
func (l *List) Judge(run *analyze.Run) {
	var all []Finding
	for _, rule := range rules {
		all = append(all, rule(run)...)
	}
	for i := range all {
		all[i].Run = run
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.byRun == nil {
		l.byRun = map[*analyze.Run][]Finding{}
	}
	l.byRun[run] = all
}

// Of returns the findings of a result's runs, run by run.
func (l *List) Of(r *analyze.Result) (all []Finding) {
	for _, run := range r.Runs {
		all = append(all, l.byRun[run]...)
	}
	return all
}

// group gathers like cases into one finding, so that 512 idle GPUs are one line.
type group struct {
	Finding
	cases int
}

func (g *group) add(gpu *analyze.GPU, when stats.Interval, gpuHours, kWh float64) {
	if g.cases++; g.cases == 1 {
		g.When = when
	}
	if n := len(g.GPUs); n == 0 || g.GPUs[n-1] != gpu {
		g.GPUs = append(g.GPUs, gpu)
	}
	g.When, g.GPUHours, g.KWh = g.When.Hull(when), g.GPUHours+gpuHours, g.KWh+kWh
	if gpu.Board != "" { // its hours and energy are a whole board's, which other instances share
		g.GPUHours, g.KWh = unknown, unknown
	}
}

// finding gives none for a group without cases.
func (g *group) finding(kind string, evidence map[string]float64, message, advice string) []Finding {
	if g.cases == 0 {
		return nil
	}
	g.Kind, g.Evidence, g.Message, g.Advice = kind, evidence, message, advice
	return []Finding{g.Finding}
}

// groups keeps one group for each key, in the order in which they came.
type groups struct {
	keys  []string
	byKey map[string]*group
}

func (s *groups) get(key string) *group {
	if s.byKey == nil {
		s.byKey = map[string]*group{}
	}
	if s.byKey[key] == nil {
		s.keys, s.byKey[key] = append(s.keys, key), &group{}
	}
	return s.byKey[key]
}

var unknown = math.NaN()

// who names the group's GPUs as the subject of a sentence.
func (g *group) who() string {
	if len(g.GPUs) == 1 {
		return describe(g.GPUs[0])
	}
	var names []string
	for _, gpu := range g.GPUs {
		names = append(names, gpu.Short)
	}
	if len(names) > 3 {
		return fmt.Sprintf("%d GPUs", len(names))
	}
	return fmt.Sprintf("%d GPUs (%s)", len(names), strings.Join(names, ", "))
}

// describe names a GPU and where to find it.
func describe(g *analyze.GPU) string {
	name := g.Title()
	if g.Name == analyze.Unnamed {
		name = "The GPU"
	}
	var place []string
	if g.Host != "" {
		place = append(place, g.Host)
	}
	if g.Index != "" && g.Index != g.ID {
		place = append(place, "index "+g.Index)
	}
	if len(g.Ranks) > 0 {
		place = append(place, "rank "+words.List(g.Ranks))
	}
	if len(place) == 0 {
		return name
	}
	return fmt.Sprintf("%s (%s)", name, strings.Join(place, ", "))
}

// extentOf is the time from a GPU's first row to its last.
func extentOf(g *analyze.GPU) (extent stats.Interval, ok bool) {
	if len(g.Covered) == 0 {
		return extent, false
	}
	return g.Covered[0].Hull(g.Covered[len(g.Covered)-1]), true
}

// upTo goes before a figure that is the highest of several cases.
func (g *group) upTo() string {
	if g.cases > 1 {
		return "up to "
	}
	return ""
}
