package report

import (
	"fmt"
	"math"
	"slices"

	"gputrack/internal/reader/compare"
	"gputrack/internal/stats"
	"gputrack/internal/words"
)

// This file has the rows, the columns and the tables of --repeats.

// An estimated figure has a mean, a deviation and an interval for each configuration.
type estimated struct {
	key  string
	of   compare.Figure
	head head
	// larger lists the units that replace the one in the head as the values grow.
	larger []unit
	// pKey names its test against the baseline, if it has one.
	pKey string
	// workScale is set for a figure of work, whose unit depends on the study.
	workScale func(value float64, unit string) words.Scale
}

// isTested reports whether the figure is one of the two that the study's ratios are of.
func (f estimated) isTested(s *compare.Study) bool {
	return f.pKey != "" && (f.workScale != nil) == s.ByWork()
}

var estimatedFigures = []estimated{
	{key: "wall_s", of: compare.Wall, head: head{"wall", "Wall time", "s"}, larger: secondUnits, pKey: "wall_p"},
	{key: "energy_Wh", of: compare.Energy, head: head{"energy", "Energy", "Wh"}, larger: wattHourUnits, pKey: "energy_p"},
	{key: "gpu_hours", of: compare.GPUHours, head: head{"hours", "Hours", "GPU"}},
	{key: "node_hours", of: compare.NodeHours, head: head{"hours", "Hours", "node"}},
	{key: "peak_memory_MiB", of: compare.PeakMemory, head: peakHead("GPU"), larger: inGiB("GPU")},
	{key: "sum_peak_memory_MiB", of: compare.SumPeakMemory, head: peakHead("sum"), larger: inGiB("sum")},
	{key: "host_memory_MiB", of: compare.HostMemory, head: peakHead("host"), larger: inGiB("host")},
	{key: "used_utilization_percent", of: compare.Utilization, head: head{"util", "Util.", "%"}},
	{key: "throughput_per_s", of: compare.Throughput, head: head{name: "throughput", title: "Throughput"},
		pKey: "throughput_p", workScale: words.RateScale},
	{key: "energy_per_unit_J", of: compare.JoulesPerUnit, head: head{name: "energy_each", title: "Energy each"},
		pKey: "energy_per_unit_p", workScale: func(joules float64, _ string) words.Scale { return words.JouleScale(joules) }},
}

// estimate is unknown for a figure of work, unless all samples have one unit.
func (f estimated) estimate(c *compare.Configuration) compare.Estimate {
	if unit, _ := c.Work(); f.workScale != nil && unit == "" {
		return c.Estimate(func(compare.Entry) float64 { return math.NaN() })
	}
	return c.Estimate(f.of)
}

func peakHead(of string) head  { return head{"peak_mem_GiB", "Peak (GiB)", of} }
func inGiB(head string) []unit { return []unit{{name: head, size: 1024}} }

// configurationColumns are for JSON and CSV. Those with a head also begin the main table.
var configurationColumns = slices.Concat([]column{
	{key: "label", value: func(r *row) any { return r.configuration.Label }},
	{key: "gpus_used", head: head{"used", "Used", "GPUs"}, value: func(r *row) any { return r.configuration.GPUs }},
	{key: "nodes_used", head: head{"used", "Used", "nodes"}, value: configurationNodes},
	{key: "n", head: head{"samples", "Samples", "n"}, value: func(r *row) any { return len(r.configuration.Samples) }},
	{key: "excluded", head: head{"samples", "Samples", "excl."},
		value: func(r *row) any { return len(r.configuration.Excluded) }},
	{key: "baseline", value: func(r *row) any { return r.configuration.IsBase() }},
	{key: "speedup", head: head{"speed-up", "Speed-up", "×"}, value: func(r *row) any { return r.configuration.Speedup }},
	{key: "efficiency", head: head{"efficiency", "Effic.", "%"}, scale: 100,
		value: func(r *row) any { return r.configuration.Efficiency }},
	{key: "energy_ratio", head: head{"energy", "Energy", "ratio"},
		value: func(r *row) any { return r.configuration.EnergyRatio }},
}, estimateColumns(), []column{
	{key: "doubts", value: exclusions},
})

func estimateColumns() (all []column) {
	for _, f := range estimatedFigures {
		all = append(all,
			column{key: f.key + ".mean", value: func(r *row) any { return f.estimate(r.configuration).Mean }},
			column{key: f.key + ".std", value: func(r *row) any { return f.estimate(r.configuration).Std }},
			column{key: f.key + ".ci95", value: func(r *row) any { return f.estimate(r.configuration).Margin }})
		if f.pKey != "" {
			all = append(all, column{key: f.pKey, value: func(r *row) any {
				comparable := f.workScale == nil || r.report.Study.ByWork()
				return stats.KnownIf(comparable, r.configuration.P(f.of))
			}})
		}
	}
	return all
}

// configurationNodes is the most that any sample used.
func configurationNodes(r *row) any {
	nodes := r.configuration.First().UsedNodes
	for _, e := range r.configuration.Samples {
		nodes = max(nodes, e.UsedNodes)
	}
	return nodes
}

func exclusions(r *row) any {
	var all []string
	for _, e := range r.configuration.Excluded {
		for _, doubt := range e.Doubts {
			all = append(all, e.Name+" "+doubt)
		}
	}
	return all
}

func (r *Report) configurationRows() (rows []*row) {
	for _, c := range r.Study.Configurations {
		rows = append(rows, &row{kind: configurationRow, report: r, configuration: c})
	}
	return rows
}

// newConfigurationTable has the names of its rows, and no columns yet.
func (r *Report) newConfigurationTable(caption string) (t *Table, rows []*row) {
	t = &Table{Caption: caption, NameHeads: []string{"label"}}
	all := r.configurationRows()
	for _, i := range r.byCurve(len(all), func(i int) string { return all[i].configuration.Label }) {
		rows = append(rows, all[i])
		t.addRow(all[i].configuration.Name())
	}
	return t, rows
}

// addKeys adds the configurations' columns with these keys.
func (t *Table) addKeys(rows []*row, keys ...string) {
	var chosen []column
	for _, c := range configurationColumns {
		if slices.Contains(keys, c.key) {
			c.table = configurationRow
			chosen = append(chosen, c)
		}
	}
	t.addColumns(configurationRow, chosen, rows)
}

// repeatsTable has the figures that are tested against the baseline. It leaves out what would be the same in every row.
func (r *Report) repeatsTable() *Table {
	t, rows := r.newConfigurationTable(r.studyCaption() + "; ± is the 95% interval of the mean, and p is from Welch's test")
	keys := []string{"gpus_used", "n"}
	if slices.ContainsFunc(r.Study.Samples, compare.Entry.Doubtful) {
		keys = append(keys, "excluded")
	}
	t.addKeys(rows, keys...)
	for _, f := range estimatedFigures {
		if f.isTested(r.Study) {
			t.addEstimate(f.withWorkUnit(r.Study), rows)
		}
	}
	keys = []string{"speedup"}
	if r.Study.Scales() {
		keys = append(keys, "efficiency")
	} else {
		keys = append(keys, "energy_ratio")
	}
	t.addKeys(rows, keys...)
	return t
}

// addEstimate adds a figure's mean with its interval, its deviation and its p-value.
// All have the decimals that give the smallest mean three digits, or more if the widest interval needs them for two.
func (t *Table) addEstimate(f estimated, rows []*row) {
	var estimates []compare.Estimate
	var largest, widest float64
	smallest := math.Inf(1)
	for _, r := range rows {
		e := r.configuration.Estimate(f.of)
		estimates = append(estimates, e)
		if e.Mean > 0 {
			smallest, largest = min(smallest, e.Mean), max(largest, e.Mean)
		}
		if e.Margin > widest {
			widest = e.Margin
		}
	}
	chosen := unitFor(largest, f.head, f.larger)
	decimals := words.Decimals(min(smallest, largest)/chosen.size, 3)
	decimals = max(decimals, min(decimals+2, words.Decimals(widest/chosen.size, 2)))
	spell := func(x float64) string {
		if math.IsNaN(x) {
			return words.Unknown
		}
		return fmt.Sprintf("%.*f", decimals, x/chosen.size)
	}

	t.Groups = append(t.Groups, ColumnGroup{
		Name: f.head.name + "_" + chosen.name, Title: f.head.title + " (" + chosen.name + ")",
		Heads: []string{"mean ± 95%", "std", "p"},
	})
	for i, e := range estimates {
		mean := spell(e.Mean)
		if !math.IsNaN(e.Margin) {
			mean += fmt.Sprintf(" ± %*s", len(spell(widest)), spell(e.Margin))
		}
		p := words.Unknown
		if c := rows[i].configuration; c.IsBase() {
			p = "-"
		} else if value := c.P(f.of); !math.IsNaN(value) {
			p = pInWords(value)
		}
		t.Rows[i].Cells = append(t.Rows[i].Cells, mean, spell(e.Std), p)
	}
}

// ResourcesTable has what a proposal asks for, as the means of each configuration. It is nil without --repeats.
func (r *Report) ResourcesTable() *Table {
	if r.Study == nil || !r.Study.Repeats {
		return nil
	}
	t, rows := r.newConfigurationTable("Resources of one execution, as the mean of the samples")
	t.addKeys(rows, "gpus_used", "nodes_used")
	var resources []column
	for _, f := range estimatedFigures {
		if f.isTested(r.Study) || f.workScale != nil {
			continue
		}
		c := column{
			table: configurationRow, head: f.head, scale: 1 / unitFor(0, f.head, f.larger).size, optional: f.key != "gpu_hours",
			value: func(r *row) any { return r.configuration.Estimate(f.of).Mean },
		}
		if f.pKey != "" {
			c.larger = f.larger // Wall time and energy are here if the study is by work.
		}
		resources = append(resources, c)
	}
	t.addColumns(configurationRow, resources, rows)
	return t
}
