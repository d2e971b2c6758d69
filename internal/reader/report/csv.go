package report

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"gputrack/internal/reader/analyze"
	"gputrack/internal/safetext"
	"gputrack/internal/words"
)

// Scripts may count columns, so each keeps the place that its key has here. Later ones follow by their csvPlace.
// The orders are those of --by, --compare and --repeats. METRICS stands for the columns of all metrics.
const (
	releasedOrder = `group gpu host polls power_W.max power_W.mean power_W.std
		memory_MiB.max memory_MiB.mean memory_MiB.std utilization_percent.mean hours_recorded hours_in_use
		coverage energy_recorded_Wh energy_in_use_Wh energy_method shared simulated log duration_s METRICS
		index model memory_capacity_MiB gpu_count scope run_count count duration_per_repeat_s energy_per_repeat_J
		cpu_cores.max cpu_cores.mean cpu_cores_allowed host_memory_MiB.max host_memory_limit_MiB
		read_MiB_per_s.mean write_MiB_per_s.mean ended.how ended.status ended.signal co2_kg energy_Wh gpu_hours
		failed_gpu_hours pid process_name user start end`
	releasedCompareOrder = `run label job start gpus_used nodes_used wall_s speedup efficiency gpu_hours energy_Wh
		energy_ratio memory_MiB.max used_utilization_percent.mean doubts simulated scope co2_kg
		node_hours sum_peak_memory_MiB host_memory_MiB.max baseline`
	releasedRepeatsOrder = `label gpus_used nodes_used n excluded baseline speedup efficiency energy_ratio
		wall_s.mean wall_s.std wall_s.ci95 wall_p energy_Wh.mean energy_Wh.std energy_Wh.ci95 energy_p
		gpu_hours.mean gpu_hours.std gpu_hours.ci95 node_hours.mean node_hours.std node_hours.ci95
		peak_memory_MiB.mean peak_memory_MiB.std peak_memory_MiB.ci95
		sum_peak_memory_MiB.mean sum_peak_memory_MiB.std sum_peak_memory_MiB.ci95
		host_memory_MiB.mean host_memory_MiB.std host_memory_MiB.ci95
		used_utilization_percent.mean used_utilization_percent.std used_utilization_percent.ci95
		throughput_per_s.mean throughput_per_s.std throughput_per_s.ci95 throughput_p
		energy_per_unit_J.mean energy_per_unit_J.std energy_per_unit_J.ci95 energy_per_unit_p
		doubts scope simulated`
)

func writeCSV(w io.Writer, r *Report) error {
	var rows []*row
	kind, order := kindsByGrouping[r.By], releasedOrder
	switch {
	case r.Study != nil && r.Study.Repeats:
		rows = r.configurationRows()
		kind, order = configurationRow, releasedRepeatsOrder
	case r.Study != nil:
		rows = r.runRows()
		kind, order = comparedRow, releasedCompareOrder
	case r.By == analyze.ByGPU:
		rows = r.gpuRows(r.GPUs)
	default:
		rows = r.groupRows()
	}
	records := make([][]string, 1+len(rows))
	for _, c := range r.csvColumns(kind, order) {
		records[0] = append(records[0], strings.ReplaceAll(c.key, ".", "_"))
		for i, row := range rows {
			records[1+i] = append(records[1+i], csvCell(c.value(row)))
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

// csvColumns lists the columns that the order names, and then any others that this kind of row has.
func (r *Report) csvColumns(kind rowKinds, order string) (ordered []column) {
	rest := slices.DeleteFunc(slices.Clone(r.columns()), func(c column) bool { return !c.csv.has(kind) })
	if kind == configurationRow {
		rest = append(rest, configurationColumns...)
	}
	for key := range strings.FieldsSeq(order) {
		if key == "METRICS" {
			ordered = append(ordered, r.csvMetricColumns()...)
		} else if i := slices.IndexFunc(rest, func(c column) bool { return c.key == key }); i >= 0 {
			ordered = append(ordered, rest[i])
			rest = slices.Delete(rest, i, i+1)
		}
	}
	placeOf := func(c column) int { return cmp.Or(c.csvPlace, math.MaxInt) }
	slices.SortStableFunc(rest, func(a, b column) int { return cmp.Compare(placeOf(a), placeOf(b)) })
	return append(ordered, rest...)
}

// csvMetricColumns has a metric that was named even if it has no readings, since a script counts on it.
func (r *Report) csvMetricColumns() (all []column) {
	for _, q := range r.Quantities {
		i := r.MetricIndex(q)
		if i >= 0 && (!q.Optional || r.hasReadings(i)) {
			all = append(all, r.metricColumns(i)...)
		}
	}
	return all
}

// csvCell is empty for a value that is unknown.
func csvCell(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case float64:
		return numberCell(v)
	case string:
		return safetext.Cell(v)
	case []string:
		return safetext.Cell(strings.Join(v, "; "))
	}
	return fmt.Sprint(value)
}

func numberCell(x float64) string {
	if math.IsNaN(x) {
		return ""
	}
	return words.Exact(x)
}
