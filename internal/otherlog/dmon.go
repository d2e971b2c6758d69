package otherlog

// dmon's "mem" is a share of time, not of memory.
var dmon = Format{Source: "nvidia-smi dmon", Requires: "gpu", Columns: map[string][]string{
	"gpu_index":           {"gpu"},
	"used_power_W":        {"pwr"},
	"GPU_Util_%":          {"sm"},
	"gpu_memory_used_MiB": {"fb"},
	"memory_util_percent": {"mem"},
	"temperature_C":       {"gtemp", "temp"},
	"clock_sm_MHz":        {"pclk"},
	"clock_mem_MHz":       {"mclk"},
}}
