package csvlog

// smiFormat is nvidia-smi's --query-gpu and --query-compute-apps. It has the
// names that headers show, and the short ones that the flags also take.
func smiFormat() format {
	columns := map[string]column{
		"timestamp":  {role: roleStamp},
		"uuid":       labelColumn(labelUUID),
		"gpu_uuid":   labelColumn(labelUUID),
		"index":      labelColumn(labelIndex),
		"pci.bus_id": labelColumn(labelBusID),
		"gpu_bus_id": labelColumn(labelBusID),
		"name":       labelColumn(labelModel),
		"gpu_name":   labelColumn(labelModel),
		"host":       labelColumn(labelHost),
		"node":       labelColumn(labelHost),
		"hostname":   labelColumn(labelHost),

		"pid":             labelColumn(labelPID),
		"process_name":    labelColumn(labelProcess),
		"used_gpu_memory": numberColumn(ProcessMemory, "MiB"),
		"used_memory":     numberColumn(ProcessMemory, "MiB"),

		"memory.used":          numberColumn(GPUMemory, "MiB"),
		"memory.total":         numberColumn(GPUMemoryTotal, "MiB"),
		"memory.reserved":      numberColumn(gpuMemoryReserved, "MiB"),
		"utilization.gpu":      numberColumn(Util, "%"),
		"power.draw":           numberColumn(Power, "W"),
		"power.draw.average":   fallbackColumn(Power, "W", 1),
		"power.draw.instant":   fallbackColumn(Power, "W", 2),
		"enforced.power.limit": numberColumn(PowerLimit, "W"),
		"power.limit":          fallbackColumn(PowerLimit, "W", 1),

		"temperature.gpu":           metricColumn("temp", "C"),
		"clocks.current.sm":         metricColumn("clock_sm", "MHz"),
		"clocks.sm":                 metricColumn("clock_sm", "MHz"),
		"clocks.current.memory":     metricColumn("clock_mem", "MHz"),
		"clocks.mem":                metricColumn("clock_mem", "MHz"),
		"fan.speed":                 metricColumn("fan_speed", "%"),
		"memory.free":               {role: roleNumber, metric: "mem_free", field: gpuMemoryFree, unit: "MiB"},
		"utilization.memory":        metricColumn("utilization_mem", "%"),
		"module.power.draw.instant": metricColumn("module_power_instant", "W"),
	}
	for _, prefix := range []string{"clocks_throttle_reasons.", "clocks_event_reasons."} {
		columns[prefix+"active"] = column{role: roleThrottleSet}
		columns[prefix+"sw_power_cap"] = flagColumn(ThrottleSWPowerCap)
		columns[prefix+"hw_slowdown"] = flagColumn(ThrottleHWSlowdown)
		columns[prefix+"sw_thermal_slowdown"] = flagColumn(ThrottleSWThermal)
		columns[prefix+"hw_thermal_slowdown"] = flagColumn(ThrottleHWThermal)
		columns[prefix+"hw_power_brake_slowdown"] = flagColumn(ThrottlePowerBrake)
	}
	return format{source: "nvidia-smi", round: microsPerSecond / 10, names: columns}
}
