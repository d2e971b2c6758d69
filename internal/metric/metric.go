// Package metric is the one table of what can be recorded beside memory and
// power. It feeds the tracker's --metrics and --check, the log's columns, the
// reader's --plot and the manual.
package metric

import (
	"slices"
	"strings"
)

// Metric is one quantity with a column of its own.
type Metric struct {
	Name       string   // as typed after --metrics and --plot
	Aliases    []string // other tools' names for it
	Column     string   // its name in the log, ending in the unit
	Label      string   // its name on a figure
	Unit       string   // as printed on an axis
	PerProcess bool     // the cell is the row's process's, not the whole GPU's
}

// All lists every metric, in the order of their columns.
var All = []Metric{
	{Name: "temperature", Aliases: []string{"temp"}, Column: "temperature_C", Label: "Temperature", Unit: "°C"},
	{Name: "clock_sm", Column: "clock_sm_MHz", Label: "SM clock", Unit: "MHz"},
}

// Find returns the metric with this name, alias or column, in any letter case.
func Find(name string) (Metric, bool) {
	same := func(s string) bool { return strings.EqualFold(s, name) }
	for _, m := range All {
		if same(m.Name) || same(m.Column) || slices.ContainsFunc(m.Aliases, same) {
			return m, true
		}
	}
	return Metric{}, false
}
