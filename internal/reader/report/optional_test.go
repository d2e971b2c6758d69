package report

import (
	"math"
	"slices"
	"testing"

	"gputrack/internal/reader/analyze"
)

func TestATableLeavesOutAnOptionalColumnWithoutValues(t *testing.T) {
	optional := func(name string, value float64) column {
		return column{table: byRows, optional: true, head: head{name, name, name}, value: func(*row) any { return value }}
	}
	table := cluster(t, 1, 2).tableBy(analyze.ByGPU, []column{optional("unknown", math.NaN()), optional("known", 0)})
	if heads := table.cellHeads(); !slices.Equal(heads, []string{"known"}) {
		t.Errorf("the table has %q", heads)
	}
}
