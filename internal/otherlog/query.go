package otherlog

import "time"

// query is nvidia-smi's --query-gpu and --query-compute-apps. It has the names
// that headers show, and the short ones that the flags also take.
var query = Format{Source: "nvidia-smi", Skew: time.Second / 10, Columns: map[string][]string{
	"time_stamp": {"timestamp"},
	"gpu_uuid":   {"uuid", "gpu_uuid"},
	"gpu_index":  {"index"},
	"gpu_bus_id": {"pci.bus_id", "gpu_bus_id"},
	"gpu_name":   {"name", "gpu_name"},
	"host":       {"host", "node", "hostname"},

	"pid":                 {"pid"},
	"process_name":        {"process_name"},
	"used_gpu_memory_MiB": {"used_gpu_memory", "used_memory"},

	"gpu_memory_used_MiB":     {"memory.used"},
	"gpu_memory_total_MiB":    {"memory.total"},
	"gpu_memory_free_MiB":     {"memory.free"},
	"gpu_memory_reserved_MiB": {"memory.reserved"},
	"GPU_Util_%":              {"utilization.gpu"},
	"used_power_W":            {"power.draw", "power.draw.average", "power.draw.instant"},
	"power_limit_W":           {"enforced.power.limit", "power.limit"},

	"temperature_C":          {"temperature.gpu"},
	"clock_sm_MHz":           {"clocks.current.sm", "clocks.sm"},
	"clock_mem_MHz":          {"clocks.current.memory", "clocks.mem"},
	"fan_speed_percent":      {"fan.speed"},
	"memory_util_percent":    {"utilization.memory"},
	"module_power_instant_W": {"module.power.draw.instant"},

	"throttle_reasons": reason("active"),
	"sw_power_cap":     reason("sw_power_cap"),
	"hw_slowdown":      reason("hw_slowdown"),
	"sw_thermal":       reason("sw_thermal_slowdown"),
	"hw_thermal":       reason("hw_thermal_slowdown"),
	"power_brake":      reason("hw_power_brake_slowdown"),
}}

func reason(name string) []string {
	return []string{"clocks_throttle_reasons." + name, "clocks_event_reasons." + name}
}
