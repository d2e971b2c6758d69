package foreign

import (
	"strings"
	"sync"
	"time"
	"unicode"

	"gputrack/internal/csvlog"
	"gputrack/internal/metric"
)

// format is one tool's table.
type format struct {
	kind      csvlog.Kind
	source    string        // where its readings come from, in words
	requires  string        // a folded name without which a header is not of this format
	isMonitor bool          // The format is that of dmon or pmon, whose header follows a #.
	skew      time.Duration // how far apart it stamps the processes of one poll at most
	columns   columnsByName
}

// columnsByName has folded names as its keys.
type columnsByName map[string]csvlog.Column

const pmonSource = "nvidia-smi pmon"

// formats lists them. Of two that know equally many of a header's names, the first wins.
// Our own formats come here after a spreadsheet.
var formats = sync.OnceValue(func() []format {
	query, dmon, pmon := smiColumns()
	return []format{
		{columns: query, source: "nvidia-smi", skew: time.Second / 10},
		{columns: ownColumns(csvlog.GPULog), source: csvlog.OwnSource, skew: csvlog.OwnSkew},
		{columns: ownColumns(csvlog.SamplesLog), kind: csvlog.SamplesLog, requires: "metric"},
		{columns: ownColumns(csvlog.NetLog), kind: csvlog.NetLog, requires: "port"},
		{columns: pmon, source: pmonSource, requires: "pid", isMonitor: true, skew: time.Second},
		{columns: dmon, source: "nvidia-smi dmon", requires: "gpu", isMonitor: true},
	}
})

func ownColumns(kind csvlog.Kind) columnsByName {
	columns := columnsByName{}
	for name, c := range csvlog.Columns(kind) {
		columns[foldName(name)] = c
	}
	return columns
}

// smiColumns has a row for each meaning, with its names in the three tables of nvidia-smi. Where there are several,
// the preferred one comes first. A query is --query-gpu or --query-compute-apps, and has both the names that
// headers show and the short ones that the flags also take.
func smiColumns() (query, dmon, pmon columnsByName) {
	ours := csvlog.Columns(csvlog.GPULog)
	reason := func(name string) string { return "clocks_throttle_reasons." + name + " clocks_event_reasons." + name }
	meanings := []struct {
		column            csvlog.Column
		query, dmon, pmon string
	}{
		{column: ours["time_stamp"], query: "timestamp"},
		{column: csvlog.Column{Role: csvlog.RoleDate}, query: "date", dmon: "date", pmon: "date"},
		{column: csvlog.Column{Role: csvlog.RoleClock}, query: "time", dmon: "time", pmon: "time"},
		{column: ours["gpu_uuid"], query: "uuid gpu_uuid"},
		{column: ours["gpu_index"], query: "index", dmon: "gpu", pmon: "gpu"},
		// A bus id may be any text, so it also serves for ids such as a serial number or "cuda:0".
		{column: csvlog.Column{Role: csvlog.RoleLabel, Label: csvlog.LabelBusID}, query: "pci.bus_id gpu_bus_id"},
		{column: ours["gpu_name"], query: "name gpu_name"},
		{column: ours["host"], query: "host node hostname"},

		// pmon's "sm" and "fb" are one process's, where dmon's are the GPU's.
		{column: ours["pid"], query: "pid", pmon: "pid"},
		{column: ours["process_name"], query: "process_name", pmon: "command"},
		{column: ours["used_gpu_memory_MiB"], query: "used_gpu_memory used_memory", pmon: "fb"},
		{column: ours["process_sm_percent"], pmon: "sm"},
		{pmon: "type mem"}, // These are known, and ignored.

		{column: ours["gpu_memory_used_MiB"], query: "memory.used", dmon: "fb"},
		{column: ours["gpu_memory_total_MiB"], query: "memory.total"},
		{column: ours["gpu_memory_free_MiB"], query: "memory.free"},
		{column: csvlog.Column{Role: csvlog.RoleNumber, Field: csvlog.GPUMemoryReserved, Unit: "MiB"}, query: "memory.reserved"},
		{column: ours["GPU_Util_%"], query: "utilization.gpu", dmon: "sm"},
		{column: ours["used_power_W"], query: "power.draw power.draw.average power.draw.instant", dmon: "pwr"},
		{column: ours["power_limit_W"], query: "enforced.power.limit power.limit"},

		{column: ours["temperature_C"], query: "temperature.gpu", dmon: "gtemp temp"},
		{column: ours["clock_sm_MHz"], query: "clocks.current.sm clocks.sm", dmon: "pclk"},
		{column: ours["clock_mem_MHz"], query: "clocks.current.memory clocks.mem", dmon: "mclk"},
		{column: ours["fan_speed_percent"], query: "fan.speed"},
		{column: ours["memory_util_percent"], query: "utilization.memory", dmon: "mem"}, // It is a share of time, not of memory.
		{column: ours["module_power_instant_W"], query: "module.power.draw.instant"},
		{column: metricColumn(metric.Encoder), query: "utilization.encoder", dmon: "enc"},
		{column: metricColumn(metric.Decoder), query: "utilization.decoder", dmon: "dec"},
		{column: metricColumn(metric.EncoderWork), query: "encoder.stats.sessionCount encoder.stats.averageFps encoder.stats.averageLatency"},

		{column: ours["throttle_reasons"], query: reason("active")},
		{column: ours["sw_power_cap"], query: reason("sw_power_cap")},
		{column: ours["hw_slowdown"], query: reason("hw_slowdown")},
		{column: csvlog.Column{Role: csvlog.RoleThrottleFlag, Reason: metric.ThrottleSWThermal}, query: reason("sw_thermal_slowdown")},
		{column: csvlog.Column{Role: csvlog.RoleThrottleFlag, Reason: metric.ThrottleHWThermal}, query: reason("hw_thermal_slowdown")},
		{column: csvlog.Column{Role: csvlog.RoleThrottleFlag, Reason: metric.ThrottlePowerBrake}, query: reason("hw_power_brake_slowdown")},
	}
	query, dmon, pmon = columnsByName{}, columnsByName{}, columnsByName{}
	for _, m := range meanings {
		query.add(m.column, m.query)
		dmon.add(m.column, m.dmon)
		pmon.add(m.column, m.pmon)
	}
	return query, dmon, pmon
}

func metricColumn(m metric.Metric) csvlog.Column {
	return csvlog.Column{Role: csvlog.RoleNumber, Metric: m.Name, Unit: m.Unit}
}

func (columns columnsByName) add(c csvlog.Column, names string) {
	for rank, name := range strings.Fields(names) {
		c.Rank = rank
		columns[foldName(name)] = c
	}
}

// columnOf looks a name up in all formats but pmon, whose "sm" and "fb" are a process's where dmon's are the GPU's.
func columnOf(name string) csvlog.Column {
	for _, f := range formats() {
		if c, known := f.columns[foldName(name)]; known && f.kind == csvlog.GPULog && f.source != pmonSource {
			return c
		}
	}
	return csvlog.Column{}
}

// foldName drops what people change when they retype a column's name: letter
// case, spaces and punctuation.
func foldName(name string) string {
	isPunctuation := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return strings.ToLower(strings.Join(strings.FieldsFunc(name, isPunctuation), ""))
}
