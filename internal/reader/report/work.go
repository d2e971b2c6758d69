package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gputrack/internal/reader/analyze"
	"gputrack/internal/reader/compare"
	"gputrack/internal/stats"
	"gputrack/internal/words"
)

// This file has what all formats say of work done.

// workFigures are those of a row. The unit is empty if it has no work.
type workFigures struct {
	unit                    string
	done, perSecond, joules float64
}

var noWork = workFigures{done: math.NaN(), perSecond: math.NaN(), joules: math.NaN()}

func figuresOf(w analyze.Work) workFigures {
	if !w.Known() {
		return noWork
	}
	return workFigures{w.Unit, w.Done, w.PerSecond(), w.JoulesPerUnit()}
}

// work gives a GPU or a host the work of its whole run, if it has only one.
func (r *row) work() workFigures {
	switch {
	case r.configuration != nil:
		c := r.configuration
		if unit, done := c.Work(); unit != "" {
			return workFigures{unit, done, c.Estimate(compare.Throughput).Mean, c.Estimate(compare.JoulesPerUnit).Mean}
		}
	case r.compared != nil:
		return figuresOf(r.compared.UsedWork)
	case r.group != nil && r.kind != hostRow:
		return figuresOf(r.group.Work.Main())
	case r.run != nil:
		return figuresOf(r.run.Work.Main())
	}
	return noWork
}

// workColumns are one object in JSON, which is null without work, and four columns in CSV.
var workColumns = []column{
	{key: "work", json: endedRows | phaseRow | jobRow | runGroupRow | accountRow, value: workObject},
	{key: "work.unit", csv: workInCSV, csvPlace: 1, value: func(r *row) any { return r.work().unit }},
	{key: "work.done", csv: workInCSV, csvPlace: 2, value: func(r *row) any { return r.work().done }},
	{key: "work.per_s", csv: workInCSV, csvPlace: 3, value: func(r *row) any { return r.work().perSecond }},
	{key: "work.J_per_unit", csv: workInCSV, csvPlace: 4, value: func(r *row) any { return r.work().joules }},
}

const workInCSV = byRows | comparedRow | configurationRow

func workObject(r *row) any {
	w := r.work()
	if w.unit == "" {
		return nil
	}
	return object{{"unit", w.unit}, {"done", w.done}, {"per_s", w.perSecond}, {"J_per_unit", w.joules}}
}

// WorkTable has the work of each row of the main table. It is nil if none has any.
func (r *Report) WorkTable() *Table {
	if !r.Has(Work) {
		return nil
	}
	var t *Table
	var rows []*row
	switch {
	case r.Study != nil && r.Study.Repeats && r.Study.ByWork():
		return nil // The main table has it.
	case r.Study != nil && r.Study.Repeats:
		t, rows = r.newConfigurationTable("")
		t.addKeys(rows, "gpus_used")
	case r.Study != nil:
		t, rows = r.newStudyTable()
	case r.By != analyze.ByHost:
		t, rows = r.newGroupTable("")
	}
	if !slices.ContainsFunc(rows, func(r *row) bool { return r.work().unit != "" }) {
		return nil
	}
	t.Caption = "Work done, its throughput, and the energy of each unit"
	t.addWork(rows)
	return t
}

// addWork gives the rows of one unit the scales that suit the smallest of them, so that they can be compared.
func (t *Table) addWork(rows []*row) {
	t.Groups = append(t.Groups, ColumnGroup{Name: "work", Title: "Work", Heads: []string{"done", "throughput", "energy each"}})
	rates, joules := map[string]stats.Summary{}, map[string]stats.Summary{}
	for _, r := range rows {
		if w := r.work(); w.perSecond > 0 {
			rate, energy := rates[w.unit], joules[w.unit]
			rate.Add(w.perSecond)
			energy.Add(w.joules)
			rates[w.unit], joules[w.unit] = rate, energy
		}
	}
	for i, r := range rows {
		cells := []string{"-", "-", "-"}
		if w := r.work(); w.unit != "" {
			cells = []string{
				words.Scale{Unit: w.unit, Factor: 1}.Spell(w.done),
				words.RateScale(rates[w.unit].Min(), w.unit).Spell(w.perSecond),
				words.JouleScale(joules[w.unit].Min()).Spell(w.joules),
			}
		}
		t.Rows[i].Cells = append(t.Rows[i].Cells, cells...)
	}
}

// workFacts has a line for each unit of the only run. The work of several runs need not be alike, and has no sum.
func (r *Report) workFacts() (facts []Fact) {
	const name = "Work"
	reporting := slices.DeleteFunc(slices.Clone(r.Runs), func(run *analyze.Run) bool { return !run.HasReports })
	switch {
	case len(reporting) == 0:
		return nil
	case len(r.Runs) > 1:
		fact := Fact{Name: name, Text: "reported by " + words.Count(len(reporting), "run")}
		if r.By != analyze.ByRun {
			fact.Hint = "--by run gives the throughput of each"
		}
		return []Fact{fact}
	}
	run := r.Runs[0]
	if run.Work == nil {
		why := cmp.Or(run.WorkDoubt, "it takes two reports of a rising total, and the selected time has none")
		return []Fact{{Name: name, Text: "unknown, as " + why}}
	}
	const mostUnits = 4
	main := run.Work.Main()
	others := slices.DeleteFunc(slices.Clone(run.Work), func(w analyze.Work) bool { return w.Unit == main.Unit })
	for _, w := range slices.Concat([]analyze.Work{main}, others[:min(len(others), mostUnits-1)]) {
		text := fmt.Sprintf("(%s in %s)", words.Scale{Unit: w.Unit, Factor: 1}.Spell(w.Done), words.Duration(w.Time))
		switch each := w.JoulesPerUnit(); {
		case each > 0:
			text = "and " + words.Joules(each) + " each " + text
		case w.Joules == 0:
			text += "; no energy is charged in that time"
		case w.Done > 0:
			text += "; the energy of each is unknown, as " + cmp.Or(run.WorkDoubt, "the log lacks power for some of that time")
		}
		facts = append(facts, Fact{Name: name, Figure: words.Rate(w.PerSecond(), w.Unit), Text: text})
	}
	return facts
}

// basisFact says what a study's ratios are of. It is empty if no run has work.
func (r *Report) basisFact() Fact {
	const name, byTime = "Ratios", "based on wall time and total energy, since "
	switch s := r.Study; {
	case len(s.Units) == 0 || len(s.Samples) == 1:
		return Fact{}
	case s.ByWork():
		return Fact{Name: name, Text: "based on throughput and on energy for each unit, since the runs report " + s.Unit}
	case len(s.Units) > 1:
		return Fact{Name: name, Text: byTime + "the runs count their work in different units: " + words.List(s.Units)}
	}
	names := namesOf(r.Study.WithoutWork, runName)
	return Fact{Name: name, Text: byTime + "no work is reported for " + words.List(names)}
}

// withWorkUnit gives a figure of work the head and the scale that suit a study's values.
func (f estimated) withWorkUnit(s *compare.Study) estimated {
	if f.workScale == nil {
		return f
	}
	var values stats.Summary
	for _, e := range s.Samples {
		values.Add(stats.KnownIf(!e.Doubtful(), f.of(e)))
	}
	scale := f.workScale(values.Min(), s.Unit)
	f.larger = []unit{{name: scale.Unit, size: 1 / scale.Factor}}
	return f
}

func (r *Report) workMethods() []string {
	units := distinct(namesOf(r.Runs, func(run *analyze.Run) string { return run.Work.Main().Unit }))
	if units == nil {
		return nil
	}
	sentences := []string{
		"Work is the rise of the total that the program reported, in " + strings.Join(units, " or ") + ".",
		"Throughput and the energy of each unit are of the time from its first report to its last, " +
			"without the time between two counts where the total began anew.",
	}
	if r.Selection != "" || r.By == analyze.ByPhase {
		sentences = append(sentences, "The work between two reports is shared by time, among the phases in which they came.")
	}
	return sentences
}
