package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"gputrack/internal/cli"
	"gputrack/internal/reader/analyze"
	"gputrack/internal/reader/compare"
	"gputrack/internal/reader/findings/budget"
	"gputrack/internal/reader/input"
	"gputrack/internal/words"
)

// baselineLogs returns those values of --baseline that name logs. The others are labels.
func baselineLogs(values []string) (paths []string) {
	for _, value := range values {
		if _, err := os.Stat(value); err == nil || value == input.Stdin {
			paths = append(paths, value)
		}
	}
	return paths
}

// markBaseline notes the files of --baseline, which keeps them from becoming one run with other logs
// of their job and label. Their paths were listed first, so the files keep these names if they were given twice.
func (o *options) markBaseline(files []*input.File) error {
	o.baselineFiles = map[string]map[string]bool{}
	for _, path := range o.baselineLogs {
		found, err := input.Find([]string{path}, nil)
		if err != nil {
			return err
		}
		names := map[string]bool{}
		for _, f := range found {
			names[f.Name] = true
		}
		for _, f := range files {
			f.IsBaseline = f.IsBaseline || names[f.Name]
		}
		o.baselineFiles[path] = names
	}
	return nil
}

// findBaseline returns what tells the runs that --baseline names, or nil without that flag.
func (o *options) findBaseline(runs []*analyze.Run) (func(*analyze.Run) bool, error) {
	if o.baseline == nil {
		if i := slices.IndexFunc(o.rules, budget.Rule.IsRelative); i >= 0 {
			return nil, cli.Usagef("--fail-if: %q is relative, so it needs --baseline with a log or a label; %s", o.rules[i], labelsInWords(runs))
		}
		return nil, nil
	}
	var tests []func(*analyze.Run) bool
	for _, value := range o.baseline {
		test := func(run *analyze.Run) bool { return run.Label == value }
		complaint := "is neither a log nor a label"
		if names, isLog := o.baselineFiles[value]; isLog {
			test = func(run *analyze.Run) bool {
				return slices.ContainsFunc(run.Files, func(name string) bool { return names[name] })
			}
			complaint = "has no run among those selected"
		}
		if !slices.ContainsFunc(runs, test) {
			return nil, cli.Usagef("--baseline: %q %s; %s", value, complaint, labelsInWords(runs))
		}
		tests = append(tests, test)
	}
	return func(run *analyze.Run) bool {
		return slices.ContainsFunc(tests, func(test func(*analyze.Run) bool) bool { return test(run) })
	}, nil
}

// explainBaseline warns of the runs that are set against another label or size than the user may expect.
func (o *options) explainBaseline(study *compare.Study) (warnings []string) {
	if study.IsBaseline == nil {
		return nil
	}
	hasRelativeRule := slices.ContainsFunc(o.rules, budget.Rule.IsRelative)
	var otherLabel, otherSize []string
	for _, e := range study.Samples {
		if e.Named || !e.Worked() {
			continue
		}
		base := study.BaselineFor(e.Run).First()
		// Without a budget, a baseline of another label or size is usually what the comparison is about.
		expectsOwnLabel := hasRelativeRule || len(study.Curves) > 1
		if base.Label != e.Label && expectsOwnLabel && !slices.Contains(o.baseline, base.Label) {
			otherLabel = append(otherLabel, compare.LabelInWords(e.Label)+" against "+compare.LabelInWords(base.Label))
		}
		if base.Used != e.Used && hasRelativeRule {
			otherSize = append(otherSize, words.Count(e.Used, "GPU")+" against "+strconv.Itoa(base.Used))
		}
	}
	if otherLabel != nil {
		warnings = append(warnings, "the baseline has no run with the same label, so the reader sets "+listOnce(otherLabel))
	}
	if otherSize != nil {
		warnings = append(warnings, "the baseline has no run of the same size, so the budget sets "+listOnce(otherSize))
	}
	return warnings
}

func listOnce(names []string) string {
	return words.List(slices.Compact(slices.Sorted(slices.Values(names))))
}

func labelsInWords(runs []*analyze.Run) string {
	const most = 20
	var labels []string
	for _, run := range runs {
		if run.Label != "" {
			labels = append(labels, strconv.Quote(run.Label))
		}
	}
	slices.Sort(labels)
	labels = slices.Compact(labels)
	if len(labels) > most {
		labels = append(labels[:most], fmt.Sprintf("and %d more", len(labels)-most))
	}
	if labels == nil {
		return "no run has a label"
	}
	return "the labels are " + strings.Join(labels, ", ")
}
