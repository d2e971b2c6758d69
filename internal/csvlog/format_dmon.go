package csvlog

// dmonFormat is nvidia-smi dmon. Its "mem" is a share of time, not of memory.
func dmonFormat() format {
	return format{source: "nvidia-smi dmon", requires: "gpu", names: map[string]column{
		"Date":  {role: roleDate},
		"Time":  {role: roleClock},
		"gpu":   labelColumn(labelIndex),
		"pwr":   numberColumn(Power, "W"),
		"sm":    numberColumn(Util, "%"),
		"fb":    numberColumn(GPUMemory, "MiB"),
		"mem":   metricColumn("utilization_mem", "%"),
		"temp":  metricColumn("temp", "C"),
		"gtemp": metricColumn("temp", "C"),
		"pclk":  metricColumn("clock_sm", "MHz"),
		"mclk":  metricColumn("clock_mem", "MHz"),
	}}
}

// pmonFormat is nvidia-smi pmon. Its "sm" is one process's, so it is not the
// GPU's utilisation.
func pmonFormat() format {
	return format{source: "nvidia-smi pmon", round: microsPerSecond, requires: "pid", names: map[string]column{
		"Date":    {role: roleDate},
		"Time":    {role: roleClock},
		"gpu":     labelColumn(labelIndex),
		"pid":     labelColumn(labelPID),
		"type":    {},
		"sm":      metricColumn("process_sm", "%"),
		"mem":     {},
		"fb":      numberColumn(ProcessMemory, "MiB"),
		"command": labelColumn(labelProcess),
	}}
}
