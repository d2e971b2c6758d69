package report

import (
	"math"
	"slices"

	"gputrack/internal/csvlog"
	"gputrack/internal/reader/analyze"
	"gputrack/internal/stats"
)

// A column is one value of a row, and where it is shown. This one would give
// each group the number of its runs in all formats:
//
//	{key: "runs_in_part", json: groupRows, csv: groupRows, csvPlace: 5, table: groupRows,
//		head: head{"runs", "Runs", "n"}, value: func(r *row) any { return len(r.group.Runs) }},
type column struct {
	// key names the value in JSON, where a dot leads into an object. CSV has an underscore for the dot.
	key string
	// value gives a float64, an int, a string or a bool; for JSON, also a list or an object.
	// NaN, the empty string and nil are unknown.
	value func(*row) any
	// These sets say which kinds of row have the column in JSON, in CSV and in the tables for people.
	json, csv, table rowKinds
	// csvPlace orders the columns of CSV that csv.go does not name. A new one gets the next higher number.
	csvPlace int
	// optional leaves the key out of JSON where the value is unknown or false.
	// It also leaves the column out of a table if no row has a value.
	optional bool

	// The other fields are only for tables.
	head head
	// scale multiplies the value, unless it is 0.
	scale float64
	// larger lists the units that replace the one in the head as the values grow.
	larger []unit
	// total gives the value in the row of totals. Without it, that cell is blank.
	total func(*row) any
	// pooled is set if the last row is a statistic of all polls, and no total.
	pooled bool
	// remark gives a word that replaces the cell, or the empty string.
	remark func(*row) string
	// notOnPaper leaves the column out of LaTeX, whose page is too narrow for it.
	notOnPaper bool
}

// A head has two lines. Neighbouring columns with the same upper line share it.
type head struct {
	name  string // This is the upper line in a terminal.
	title string // This is the upper line in a document.
	lower string // This is a statistic or a unit.
}

// A unit is used for a column that reaches from. Its size and from are in the value's own unit.
type unit struct {
	name       string
	size, from float64
}

var (
	wattHourUnits = []unit{{"kWh", 1e3, 1e3}, {"MWh", 1e6, 1e6}}
	jouleUnits    = []unit{{"kJ", 1e3, 1e6}}
	secondUnits   = []unit{{"h", 3600, 1e4}}
)

// columns has every value of a row, in the order of JSON and of the tables. A new
// one can go anywhere, since its csvPlace says where CSV has it.
var columns = slices.Concat(mainColumns, workColumns)

var mainColumns = []column{
	// These columns say what a row is about.
	{key: "run", json: runRows, csv: comparedRow, value: func(r *row) any { return r.run.Name }},
	{key: "label", json: runRows, csv: comparedRow, value: func(r *row) any { return r.run.Label }},
	{key: "job", json: runRows, csv: comparedRow, value: func(r *row) any { return r.run.Job }},
	{key: "start", json: endedRows, csv: comparedRow, value: func(r *row) any { return timestamp(r.run.First) }},
	{key: "end", json: endedRows, value: func(r *row) any { return timestamp(r.run.Last) }},
	{key: "group", json: groupRows, csv: groupRows, value: func(r *row) any { return r.group.Name }},
	{key: "gpu", json: figureRows, csv: byRows, value: func(r *row) any { return r.gpuID }},
	{key: "host", json: figureRows | portRow, csv: byRows, value: func(r *row) any { return r.hostName }},
	{key: "job", json: jobRow, optional: true, value: func(r *row) any { return r.group.Name }},
	{key: "phase", json: phaseRow, optional: true, value: func(r *row) any { return r.group.Name }},
	{key: "pid", json: processRow, csv: processRow, value: func(r *row) any { return r.group.PID }},
	{key: "process_name", json: processRow, csv: processRow, optional: true, value: func(r *row) any { return r.group.Process }},
	{key: "user", json: processRow, csv: processRow, optional: true, value: func(r *row) any { return r.group.User }},
	{key: "start", json: processRow, csv: processRow, table: processRow, head: head{"ran", "Ran", "from"},
		value:  func(r *row) any { return timestamp(r.group.Lifetime.First) },
		remark: func(r *row) string { return r.report.clockTime(r.group.Lifetime.First) }},
	{key: "end", json: processRow, csv: processRow, table: processRow, head: head{"ran", "Ran", "to"},
		value:  func(r *row) any { return timestamp(r.group.Lifetime.Last) },
		remark: func(r *row) string { return r.report.clockTime(r.group.Lifetime.Last) }},
	{key: "index", json: gpuRow, csv: byRows, optional: true, value: func(r *row) any { return r.gpu.Index }},
	{key: "model", json: gpuRow, csv: byRows, optional: true, value: func(r *row) any { return r.gpu.Model }},
	{key: "board", json: gpuRow, optional: true, value: func(r *row) any { return r.gpu.Board }},
	{key: "log", json: gpuRow, csv: byRows, optional: true, value: logName},
	{key: "gpu_count", json: groupRows | runRows | totalRow, csv: byRows, value: func(r *row) any { return r.gpuCount }},
	{key: "models", json: totalRow, value: modelCounts},
	{key: "hosts", json: totalRow, value: func(r *row) any { return r.report.hosts() }},
	{key: "jobs", json: totalRow, value: func(r *row) any { return r.report.jobs() }},
	{key: "scope", csv: byRows | comparedRow | configurationRow, value: func(r *row) any { return string(r.report.Scope) }},
	{key: "simulated", csv: byRows | comparedRow | configurationRow, value: func(r *row) any { return r.report.Simulated }},

	// These columns sum up the polls.
	{key: "polls", json: figureRows, csv: byRows, value: func(r *row) any { return math.Round(r.Polls) }},
	{key: "shared", json: figureRows, csv: byRows, value: func(r *row) any { return r.Shared }},
	{key: "used_by_others", json: figureRows, optional: true, value: func(r *row) any { return r.UsedByOthers() }},
	{key: "power_W.max", json: figureRows, csv: byRows, table: powerRows, head: powerHead("max"),
		value: func(r *row) any { return r.Power.Max() }},
	{key: "power_W.mean", json: figureRows, csv: byRows, table: powerRows, head: powerHead("mean"),
		value: func(r *row) any { return r.Power.Mean() }, total: sumPower},
	{key: "power_W.std", json: figureRows, csv: byRows, table: powerRows, head: powerHead("std"),
		value: func(r *row) any { return r.Power.Std() }},
	{key: "memory_MiB.max", json: figureRows, csv: byRows | comparedRow, table: byRows, head: memoryHead("max"),
		value: peakMemory, total: sumPeakMemory},
	{key: "memory_MiB.mean", json: figureRows, csv: byRows, table: byRows, head: memoryHead("mean"),
		value: func(r *row) any { return r.Memory.Mean() }},
	{key: "memory_MiB.std", json: figureRows, csv: byRows, table: byRows, head: memoryHead("std"),
		value: func(r *row) any { return r.Memory.Std() }},
	// A log has only the mean of each span's utilisation, so the peak is not known.
	{key: "utilization_percent.mean", json: figureRows | totalRow, csv: byRows,
		table: powerRows, head: head{"util_%", "Util. (%)", "mean"},
		value: func(r *row) any { return r.Util.Mean() }, remark: func(r *row) string { return r.idleReason }},
	{key: "allocation_utilization_percent.mean", json: totalRow,
		value: func(r *row) any { return r.report.allocationUtil() }},
	{key: "peak_memory_MiB", json: totalRow, value: peakMemory},
	{key: "memory_capacity_MiB", json: figureRows | totalRow, csv: byRows, value: func(r *row) any { return r.Capacity }},
	{key: "power_limit_W", json: figureRows, value: func(r *row) any { return r.PowerLimit }},

	// These columns have energy and hours.
	{key: "energy_Wh", json: figureRows | totalRow | executionRow, csv: byRows | comparedRow,
		table: byRows, head: head{"energy", "Energy", "Wh"}, larger: wattHourUnits,
		value: chargedEnergy, total: chargedEnergy, remark: energyRemark},
	{key: "gpu_hours", json: figureRows | totalRow | executionRow, csv: byRows | comparedRow,
		table: hourRows, head: head{"GPU-hours", "GPU-hours", "charged"},
		value: chargedHours, total: chargedHours},
	{key: "hours_in_use", json: figureRows | totalRow, csv: byRows,
		table: hourRows, head: head{"GPU-hours", "GPU-hours", "in use"},
		value: hoursInUse, total: hoursInUse},
	{key: "failed_gpu_hours", json: accountRow | totalRow, csv: accountRow,
		table: accountRow, head: head{"GPU-hours", "GPU-hours", "failed"}, notOnPaper: true,
		value: failedHours, total: failedHours},
	{key: "hours_recorded", json: figureRows | totalRow, csv: byRows, value: hoursRecorded},
	{key: "coverage", json: figureRows | totalRow, csv: byRows, value: coverage},
	{key: "energy_recorded_Wh", json: figureRows | totalRow, csv: byRows,
		value: func(r *row) any { return r.Usage.WattHours() }},
	{key: "energy_in_use_Wh", json: figureRows | totalRow, csv: byRows,
		value: func(r *row) any { return r.Usage.WattHoursInUse() }},
	{key: "energy_method", json: figureRows | totalRow, csv: byRows, value: energyMethod},
	{key: "module_energy_Wh", json: figureRows | totalRow, optional: true,
		value: func(r *row) any { return r.Usage.ModuleWattHours() }},

	// These columns are about groups. The phases of several nodes overlap, so their times have no total.
	{key: "duration_s", json: groupRows, csv: groupRows, table: phaseRow, head: head{"time", "Time", "s"},
		value: func(r *row) any { return r.group.Seconds }},
	{key: "count", json: phaseRow, csv: phaseRow, table: phaseRow, head: head{"repeats", "Count", "n"},
		value: func(r *row) any { return r.group.Count }},
	{key: "duration_per_repeat_s", json: phaseRow, csv: phaseRow, table: phaseRow, head: head{"time_each", "Each", "s"},
		value: secondsPerRepeat},
	{key: "energy_per_repeat_J", json: phaseRow, csv: phaseRow,
		table: phaseRow, head: head{"energy_each", "Each", "J"}, larger: jouleUnits, value: joulesPerRepeat},
	{key: "run_count", json: accountRow, csv: accountRow, table: accountRow, head: head{"runs", "Runs", "begun"},
		value: runsBegun, total: runsBegun},
	{table: runGroupRow, head: head{"wall", "Time", "s"}, larger: secondUnits, notOnPaper: true, value: wallSeconds},
	{table: runGroupRow, head: head{"ended", "Ended", "how"}, notOnPaper: true,
		value: func(r *row) any { return endingOf(r.run).brief }},

	// These columns are about runs, and make the table of --compare.
	{key: "gpus_used", json: endedRows, csv: comparedRow, table: comparedRow, head: head{"used", "Used", "GPUs"},
		value: func(r *row) any { return r.run.Used }},
	{key: "nodes_used", json: comparedRow, csv: comparedRow, table: comparedRow, head: head{"used", "Used", "nodes"},
		value: func(r *row) any { return r.compared.UsedNodes }},
	{key: "wall_s", json: endedRows, csv: comparedRow,
		table: comparedRow, head: head{"wall", "Time", "s"}, larger: secondUnits, value: wallSeconds},
	{key: "baseline", json: comparedRow, csv: comparedRow,
		value: func(r *row) any { return r.compared.Named || r.compared.IsBase }},
	{key: "speedup", json: comparedRow, csv: comparedRow, table: comparedRow, head: head{"speed-up", "Speed-up", "×"},
		value: func(r *row) any { return r.compared.Speedup }},
	{key: "efficiency", json: comparedRow, csv: comparedRow,
		table: comparedRow, head: head{"efficiency", "Effic.", "%"}, scale: 100,
		value: func(r *row) any { return r.compared.Efficiency }},
	{table: comparedRow, head: head{"hours", "Hours", "GPU"}, value: chargedHours},
	{key: "node_hours", json: runRows, csv: comparedRow, table: comparedRow, head: head{"hours", "Hours", "node"},
		notOnPaper: true, value: nodeHours},
	{table: comparedRow, head: head{"energy", "Energy", "Wh"}, larger: wattHourUnits, value: chargedEnergy},
	{key: "energy_ratio", json: comparedRow, csv: comparedRow, table: comparedRow, head: head{"energy", "Energy", "ratio"},
		value: func(r *row) any { return r.compared.EnergyRatio }},
	{table: comparedRow, head: peakHead("GPU"), scale: 1.0 / 1024, value: peakMemory},
	{key: "sum_peak_memory_MiB", json: runRows, csv: comparedRow,
		table: comparedRow, head: peakHead("sum"), scale: 1.0 / 1024, notOnPaper: true, value: sumPeakMemory},
	{table: comparedRow, head: peakHead("host"), scale: 1.0 / 1024, optional: true, notOnPaper: true,
		value: hostMax(analyze.HostMemory)},
	{key: "used_utilization_percent.mean", json: comparedRow, csv: comparedRow,
		table: comparedRow, head: head{"util", "Util.", "%"},
		value: func(r *row) any { return r.compared.UsedUtil }},
	{key: "doubts", json: comparedRow, csv: comparedRow, value: func(r *row) any { return r.compared.Doubts }},
	{key: "sum_power_W", json: runRows, value: sumPower},
	{key: "incomplete", json: endedRows, value: func(r *row) any { return r.run.Incomplete }},
	{key: "ended.how", json: endedRows, csv: byRows, value: endedHow},
	{key: "ended.status", json: endedRows, csv: byRows, optional: true, value: exitStatus},
	{key: "ended.signal", json: endedRows, csv: byRows, optional: true, value: endingSignal},
	{key: "ended.out_of_memory", json: endedRows, optional: true, value: func(r *row) any { return r.run.OutOfMemory != 0 }},
	{key: "ended.orphaned", json: endedRows, optional: true, value: func(r *row) any { return r.run.Orphaned }},
	{key: "ended.time_limit", json: endedRows, optional: true, value: func(r *row) any { return r.run.TimeLimit }},
	{key: "ended.first_rank_to_fail", json: endedRows, optional: true, value: func(r *row) any { return r.run.FirstRank }},
	{key: "ended.first_host_to_fail", json: endedRows, optional: true, value: func(r *row) any { return r.run.FirstHost }},
	{key: "ended.last_minutes", json: runRows, optional: true, value: lastMinutesObject},
	{key: "executions", json: runRows, value: executionRows},
	{key: "next_request", json: runRows, value: nextRequestObject},

	// These columns have the host's side, per node.
	{key: "cpu_cores.max", json: runRows | totalRow, csv: byRows, value: hostMax(analyze.HostCPU)},
	{key: "cpu_cores.mean", json: runRows | totalRow, csv: byRows, value: hostMean(analyze.HostCPU)},
	{key: "cpu_cores_allowed", json: runRows | totalRow, csv: byRows, value: hostMax(analyze.HostCPUAllowed)},
	{key: "host_memory_MiB.max", json: runRows | totalRow, csv: byRows | comparedRow, value: hostMax(analyze.HostMemory)},
	{key: "host_memory_MiB.mean", json: runRows | totalRow, value: hostMean(analyze.HostMemory)},
	{key: "host_memory_limit_MiB", json: runRows | totalRow, csv: byRows, value: hostMax(analyze.HostMemoryLimit)},
	{key: "read_MiB_per_s.max", json: runRows | totalRow, value: hostMax(analyze.HostRead)},
	{key: "read_MiB_per_s.mean", json: runRows | totalRow, csv: byRows, value: hostMean(analyze.HostRead)},
	{key: "write_MiB_per_s.max", json: runRows | totalRow, value: hostMax(analyze.HostWrite)},
	{key: "write_MiB_per_s.mean", json: runRows | totalRow, csv: byRows, value: hostMean(analyze.HostWrite)},

	// These columns are about network ports.
	{key: "port", json: portRow, value: func(r *row) any { return r.port.Name }},
	{key: "fabric", json: portRow, value: func(r *row) any { return r.port.Fabric }},
	{key: "sent.bytes", json: portRow, table: portRow, head: head{"total_GB", "Total (GB)", "sent"}, scale: 1e-9,
		value: func(r *row) any { return r.port.Sent.Total() }},
	{key: "received.bytes", json: portRow, table: portRow, head: head{"total_GB", "Total (GB)", "received"}, scale: 1e-9,
		value: func(r *row) any { return r.port.Received.Total() }},
	{key: "sent.max_MB_per_s", json: portRow, table: portRow, head: head{"sent_MB_per_s", "Sent (MB/s)", "max"},
		value: func(r *row) any { return r.port.Sent.Rate.Max() }},
	{key: "sent.mean_MB_per_s", json: portRow, table: portRow, head: head{"sent_MB_per_s", "Sent (MB/s)", "mean"},
		value: func(r *row) any { return r.port.Sent.Rate.Mean() }},
	{key: "received.max_MB_per_s", json: portRow, table: portRow, head: head{"received_MB_per_s", "Received (MB/s)", "max"},
		value: func(r *row) any { return r.port.Received.Rate.Max() }},
	{key: "received.mean_MB_per_s", json: portRow, table: portRow, head: head{"received_MB_per_s", "Received (MB/s)", "mean"},
		value: func(r *row) any { return r.port.Received.Rate.Mean() }},
}

func powerHead(statistic string) head  { return head{csvlog.ColUsedPower, "Power (W)", statistic} }
func memoryHead(statistic string) head { return head{csvlog.ColUsedMemory, "Memory (MiB)", statistic} }

// carbonColumns exist only with --carbon-intensity.
var carbonColumns = []column{
	{key: "co2_kg", json: totalRow, csv: byRows | comparedRow,
		value: func(r *row) any { return r.report.carbonKg(r.Charged.WattHours()) }},
	{key: "carbon_intensity_g_per_kWh", json: totalRow, value: func(r *row) any { return r.report.CarbonIntensity }},
}

// columns returns the report's columns, apart from those of its metrics.
func (r *Report) columns() []column {
	if math.IsNaN(r.CarbonIntensity) {
		return columns
	}
	return slices.Concat(columns, carbonColumns)
}

// metricColumns returns max, mean and std of the result's metric i.
func (r *Report) metricColumns(i int) []column {
	m := r.Metrics[i]
	of := func(name string, statistic func(stats.Summary) float64) column {
		value := func(r *row) any { return statistic(r.Metric(i)) }
		return column{key: m.Column + "." + name, csv: byRows, value: value, total: value, pooled: true,
			table: byRows, head: head{m.Column, m.Label + " (" + m.Unit + ")", name}}
	}
	return []column{of("max", stats.Summary.Max), of("mean", stats.Summary.Mean), of("std", stats.Summary.Std)}
}
