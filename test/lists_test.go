package test

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gputrack/internal/metric"
	"gputrack/internal/reader/findings"
)

func TestTheManualHasEachKindOfFinding(t *testing.T) {
	var listed []string
	for _, cell := range firstCells.FindAllStringSubmatch(section(t, "docs/findings.md", "Kinds of finding"), -1) {
		listed = append(listed, strings.Trim(cell[1], "`"))
	}
	slices.Sort(listed)
	if kinds := slices.Sorted(slices.Values(findings.Kinds())); !slices.Equal(listed, kinds) {
		t.Errorf("the table in docs/findings.md has\n%s\nand the rules are\n%s", listed, kinds)
	}
}

// A call that asks for one value that was not recorded cannot be replayed at all.
func TestTheRecorderOfAnswersAsksForEachMetric(t *testing.T) {
	const path = "scripts/nvml_answers.py"
	script := read(t, path)
	expect := func(list, entry string) {
		if !regexp.MustCompile(`\n` + list + ` = \[([^]]*\s)?` + regexp.QuoteMeta(entry) + `[],]`).MatchString(script) {
			t.Errorf("%s in %s lacks %s", list, path, entry)
		}
	}
	for _, m := range metric.All {
		switch source := m.Source; source.Call {
		case metric.Field:
			scope := fmt.Sprint(source.Scope)
			if source.Scope == math.MaxUint32 {
				scope = "ALL_LINKS"
			}
			expect("FIELDS", fmt.Sprintf("(%d, %s)", source.ID, scope))
		case metric.GPM:
			expect("GPM_METRICS", fmt.Sprint(source.ID))
		case metric.Temperature, metric.Clock, metric.ApplicationClock, metric.PCIe:
			if !regexp.MustCompile(fmt.Sprintf(`\("%s", \d+, \[(\d+, )*%d[],]`, source.Call, source.ID)).MatchString(script) {
				t.Errorf("SIMPLE in %s lacks the argument %d of %s", path, source.ID, source.Call)
			}
		}
	}
}
