package report

import (
	"os"
	"slices"
	"strings"
	"testing"

	"gputrack/internal/reader/analyze"
	"gputrack/internal/reader/compare"
	"gputrack/internal/testlog"
)

// csvHeader is that of a grouping of --by, of "compare" or of "repeats".
func csvHeader(t *testing.T, name string) string {
	t.Helper()
	isStudy := name == "compare" || name == "repeats"
	by := analyze.Grouping(name)
	if isStudy {
		by = analyze.ByRun
	}
	r := reportOn(t, testlog.Cluster(1, 1), by)
	r.CarbonIntensity = 100
	if isStudy {
		r.Compare(compare.Options{Repeats: name == "repeats"})
	}
	header, _, _ := strings.Cut(written(t, writeCSV, r), "\n")
	return header
}

// The test is not parallel, since it changes the tables of columns.
func TestANewColumnComesLastInEveryCSV(t *testing.T) {
	// No flag writes this file anew, since that would accept a shift.
	released, err := os.ReadFile("testdata/released_headers.txt")
	if err != nil {
		t.Fatal(err)
	}
	usual, usualOfConfigurations := columns, configurationColumns
	defer func() { columns, configurationColumns = usual, usualOfConfigurations }()
	added := []column{{key: "added", csv: byRows | comparedRow | configurationRow, value: func(*row) any { return 1 }}}
	columns = slices.Concat(added, columns)
	configurationColumns = slices.Concat(added, configurationColumns)

	for line := range strings.Lines(string(released)) {
		name, want, _ := strings.Cut(strings.TrimSpace(line), " ")
		got := csvHeader(t, name)
		if !strings.HasPrefix(got, want+",") {
			t.Errorf("%s: a released column has moved; the header is\n%s\nand must begin with\n%s", name, got, want)
		}
		_, rest, _ := strings.Cut(got, ",added")
		if shifted := strings.ReplaceAll(rest, ",added", ""); shifted != "" {
			t.Errorf("%s: a new column would shift %s; give that column the next csvPlace", name, shifted[1:])
		}
	}
}

func TestTheOrdersOfCSVNameOnlyItsColumns(t *testing.T) {
	var withCarbon Report
	orders := map[rowKinds]string{
		byRows: releasedOrder, comparedRow: releasedCompareOrder, configurationRow: releasedRepeatsOrder,
	}
	for kind, order := range orders {
		all := withCarbon.csvColumns(kind, "")
		for key := range strings.FieldsSeq(order) {
			if key != "METRICS" && !slices.ContainsFunc(all, func(c column) bool { return c.key == key }) {
				t.Errorf("an order in csv.go has %s, which is the key of none of that CSV's columns", key)
			}
		}
	}
}

func TestNoTwoColumnsHaveOnePlaceInCSV(t *testing.T) {
	keys := map[int]string{}
	for _, c := range slices.Concat(columns, configurationColumns) {
		if other, taken := keys[c.csvPlace]; taken && c.csvPlace != 0 {
			t.Errorf("%s and %s both have the csvPlace %d", other, c.key, c.csvPlace)
		}
		keys[c.csvPlace] = c.key
	}
}
