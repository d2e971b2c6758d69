package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gputrack/internal/reader/analyze"
	"gputrack/internal/reader/compare"
	"gputrack/internal/words"
)

// Compare turns the report into one of runs against a baseline, and warns of what limits the comparison.
func (r *Report) Compare(options compare.Options) {
	r.Study = compare.New(r.Runs, options)
	warn := func(text string) { r.Warnings = append(r.Warnings, text) }
	if len(r.Study.Samples) == 1 {
		warn(r.nothingToCompare())
	} else if slices.ContainsFunc(r.Study.Samples, compare.Entry.IsSum) {
		warn("a run with several executions has no speed-up, since its figures are their sum; " + repeatsHint)
	}
	if slices.ContainsFunc(r.Study.Entries, func(e compare.Entry) bool { return math.IsNaN(e.UsedNodes) }) {
		warn("the number of nodes is unknown where a log names no host")
	}
	if r.Study.Unfair() {
		warn("-s or -e cuts the runs at a clock time or to one length, so their durations cannot be compared; " +
			"to leave out a warm-up, give a time such as -s +10m")
	} else if size := r.Study.Implausible(); size != nil {
		question := "did the runs do the same work in the time compared?"
		if r.Study.ByWork() {
			question = "is one unit of work the same in all runs?"
		}
		if options.Weak {
			question = "is this really a weak-scaling study, whose work grows with the GPUs?"
		}
		warn(fmt.Sprintf("an efficiency of %s on %s is far above the ideal: %s",
			words.Percent(size.Efficiency), words.Count(size.GPUs, "GPU"), question))
	}
	if r.Empty != nil {
		warn("the comparison leaves out " + r.leftOutInWords())
	}
}

const repeatsHint = "--repeats makes each execution a sample"

// StudyName says what the compared runs are a study of.
func (r *Report) StudyName() string {
	switch {
	case !r.Study.Scales():
		return "Runs compared"
	case r.Study.Weak:
		return "Weak scaling"
	}
	return "Strong scaling"
}

// StudyHardware has no number of GPUs, which differs from run to run.
func (r *Report) StudyHardware() string {
	var used []*analyze.GPU
	for _, run := range r.Runs {
		used = append(used, run.UsedGPUs()...)
	}
	return words.List(compare.Models(used))
}

const star = " *"

// Marked adds to a run's name whether the user has made it the baseline, and a star if it is doubtful.
func Marked(name string, e compare.Entry) string {
	if e.Named {
		name += " (base)"
	}
	if e.Doubtful() {
		return name + star
	}
	return name
}

// AnonymousNames names runs without their jobs or files. Runs that share a label, or have none, are numbered.
func AnonymousNames(entries []compare.Entry) (names []string) {
	counts := map[string]int{}
	for _, e := range entries {
		counts[e.Label]++
	}
	for i, e := range entries {
		name := e.Label
		if name == "" || counts[name] > 1 {
			name = fmt.Sprintf("%s %d", cmp.Or(name, "run"), i+1)
		}
		names = append(names, Marked(name, e))
	}
	return names
}

// studyCaption says what the ratios are against.
func (r *Report) studyCaption() string {
	switch s := r.Study; {
	case s.IsBaseline != nil:
		return r.StudyName() + ", against the baseline"
	case len(s.Curves) > 1:
		return r.StudyName() + ", each label against its own baseline"
	case s.Repeats && !s.Configurations[0].IsBase():
		return r.StudyName() + ", against " + s.Curves[0].Base.Title()
	}
	return r.StudyName() + ", against the first row"
}

func (r *Report) studyTable(columns []column) *Table {
	if r.Study.Repeats {
		return r.repeatsTable()
	}
	t, rows := r.newStudyTable()
	t.addColumns(comparedRow, columns, rows)
	return t
}

// newStudyTable has the names of the runs, and no columns yet.
func (r *Report) newStudyTable() (t *Table, rows []*row) {
	t = &Table{Caption: r.studyCaption(), NameHeads: []string{string(analyze.ByRun)}}
	if slices.ContainsFunc(r.Study.Entries, compare.Entry.Doubtful) {
		t.Caption += "; a star marks a run whose speed-up means little"
	}
	anonymous := AnonymousNames(r.Study.Entries)
	all := r.runRows()
	for _, i := range r.byCurve(len(all), func(i int) string { return all[i].run.Label }) {
		e := r.Study.Entries[i]
		rows = append(rows, all[i])
		row := t.addRow(Marked(e.Name, e))
		// The name of a run with a label may end in a file's name, whose end alone would say nothing.
		if e.Label != "" && (e.Job == "" || len(r.Study.Curves) > 1) {
			row.Short[0] = anonymous[i]
		} else if e.Label != "" && e.Name != e.Label {
			row.Short[0] = Marked("job "+e.Job, e)
		}
	}
	return t, rows
}

// secondStudyTable has what the main table has no room for, if that shows these columns. It may be nil.
func (r *Report) secondStudyTable(shown []column) *Table {
	if r.Study == nil || r.Study.Repeats {
		return r.ResourcesTable()
	}
	if slices.ContainsFunc(shown, func(c column) bool { return c.notOnPaper }) {
		return nil
	}
	t := r.studyTable(slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return !c.notOnPaper && c.key != "gpus_used" }))
	t.Caption = "Node-hours, and the peak memory of all GPUs together and of the fullest host"
	return t
}

// byCurve returns the order of so many rows in a table, where those of one curve stand together.
func (r *Report) byCurve(rows int, labelOf func(row int) string) (order []int) {
	for _, curve := range r.Study.Curves {
		for i := range rows {
			if len(r.Study.Curves) == 1 || labelOf(i) == curve.Label {
				order = append(order, i)
			}
		}
	}
	return order
}

// studyFacts replace the usual summary, whose sums over all runs would say little.
func (r *Report) studyFacts() []Fact {
	facts := []Fact{{Name: "GPUs", Text: r.StudyHardware()}, {Name: "Compared", Text: r.Selection}}
	facts = slices.Concat(facts, r.baselineFacts(), []Fact{r.basisFact()}, verdicts(r.Study), r.starredFacts())
	facts = append(facts, Fact{Name: "Left out", Text: r.leftOutInWords()}, Fact{Name: "Scope", Text: r.StandInNotice()})
	if kg := r.carbonKg(r.Charged.WattHours()); !math.IsNaN(kg) {
		facts = append(facts, Fact{Name: "CO2", Text: kilograms(kg) + " for all runs, " + r.intensityInWords()})
	}
	return facts
}

func (r *Report) starredFacts() (facts []Fact) {
	const most = 12
	name, noun := "Starred", "more run"
	if r.Study.Repeats {
		name, noun = "Excluded", "more sample"
	}
	starred := slices.DeleteFunc(slices.Clone(r.Study.Samples), func(e compare.Entry) bool { return !e.Doubtful() })
	for _, e := range starred[:min(len(starred), most)] {
		facts = append(facts, Fact{Name: name, Text: e.Name + " " + strings.Join(e.Doubts, "; it ")})
	}
	if more := len(starred) - most; more > 0 {
		facts = append(facts, Fact{Name: name, Text: words.Count(more, noun), Hint: "--format csv says why"})
	}
	return facts
}

func (r *Report) baselineFacts() (facts []Fact) {
	s := r.Study
	if len(s.Samples) == 1 {
		return []Fact{{Name: "Runs", Text: r.nothingToCompare()}}
	}
	for _, base := range s.Samples {
		if !base.IsBase || !base.Worked() {
			continue
		}
		text := fmt.Sprintf("%s, %s on %s", base.Name, r.timeInWords(s.Time(base)), words.Count(base.Used, "GPU"))
		for _, curve := range s.Curves {
			isMean := (s.Repeats || base.Named) && len(curve.Base.Samples) > 1
			if c := curve.Base; isMean && c.First().Run == base.Run {
				mean := r.timeInWords(c.Estimate(s.Time).Mean)
				text = fmt.Sprintf("%s, %s (the mean of %d)", c.Title(), mean, len(c.Samples))
			}
		}
		facts = append(facts, Fact{Name: "Baseline", Text: text})
	}
	return facts
}

// timeInWords spells a value of the study's Time.
func (r *Report) timeInWords(value float64) string {
	if r.Study.ByWork() {
		return words.Rate(value, r.Study.Unit)
	}
	return words.Duration(int64(math.Round(value * 1e6)))
}

func (r *Report) nothingToCompare() string {
	const text = "there is only one run, so there is nothing to compare"
	switch {
	case r.Study.Samples[0].IsSum():
		return text + "; " + repeatsHint
	case r.Empty != nil:
		return text
	case r.Runs[0].Job != "":
		return text + "; within one job, give each run its own tracker --label"
	}
	return text + "; name the logs of two or more"
}

// leftOutInWords names the runs of which nothing is left to compare.
func (r *Report) leftOutInWords() string {
	switch {
	case r.Empty == nil:
		return ""
	case r.Selection == "":
		return words.List(r.Empty) + ", with no reading of a GPU"
	}
	return words.List(r.Empty) + ", with no time in the window or phase"
}

// samplingMethods say how the means of a study were made.
func (r *Report) samplingMethods() (sentences []string) {
	s := r.Study
	if len(s.Curves) > 1 && s.IsBaseline == nil {
		sentences = append(sentences, "Each label has its own baseline, which is its smallest size.")
	}
	if !s.Repeats {
		return append(sentences, "The statement on scaling and the plot use the mean of the runs with each number of GPUs.")
	}
	time := "time"
	if s.ByWork() {
		time = "throughput"
	}
	return append(sentences,
		"Each execution is one sample, and those that failed or are not comparable are left out.",
		"Figures are means of the samples, ratios are ratios of means, and ± gives the 95% interval of a mean by Student's t.",
		"The p-values are those of Welch's two-sided test against the baseline, without a correction for several tests.",
		"The intervals drawn for speed-up and efficiency combine those of the "+time+" and of the baseline's in quadrature.")
}
