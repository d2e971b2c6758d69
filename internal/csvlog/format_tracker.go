package csvlog

import "gputrack/internal/metric"

// trackerFormat is format 1. The Python tracker's logs are its first six or
// eight columns.
func trackerFormat() format {
	columns := map[string]column{
		ColTimeStamp: {role: roleStamp},
		ColUnixTime:  {role: roleUnixTime, unit: "s"},
		ColSpan:      numberColumn(Span, "s"),
		ColPolls:     numberColumn(Polls, ""),

		ColGPUUUID:     labelColumn(labelUUID),
		ColGPUIndex:    labelColumn(labelIndex),
		ColGPUName:     labelColumn(labelModel),
		ColMIGUUID:     labelColumn(labelMIG),
		ColHost:        labelColumn(labelHost),
		ColJobID:       labelColumn(labelJob),
		ColRank:        labelColumn(labelRank),
		ColPID:         labelColumn(labelPID),
		ColUser:        labelColumn(labelUser),
		ColProcessName: labelColumn(labelProcess),
		ColPhase:       labelColumn(labelPhase),
		ColEvent:       labelColumn(labelEvent),
		ColNote:        labelColumn(labelNote),

		ColUsedMemory:     numberColumn(ProcessMemory, "MiB").lastPollOf(TrackedMean),
		ColProcessPeak:    numberColumn(ProcessPeak, "MiB"),
		ColProcessPolls:   numberColumn(ProcessPolls, ""),
		ColProcessMean:    numberColumn(ProcessMean, "MiB"),
		ColProcessStd:     numberColumn(ProcessStd, "MiB"),
		ColTrackedMean:    numberColumn(TrackedMean, "MiB"),
		ColTrackedStd:     numberColumn(TrackedStd, "MiB"),
		ColTrackedPeak:    numberColumn(TrackedPeak, "MiB"),
		ColOtherProcesses: numberColumn(OtherProcesses, ""),
		ColGPUMemoryUsed:  numberColumn(GPUMemory, "MiB").lastPollOf(GPUMemoryPeak),
		ColGPUMemoryMean:  numberColumn(GPUMemoryMean, "MiB"),
		ColGPUMemoryStd:   numberColumn(GPUMemoryStd, "MiB"),
		ColGPUMemoryPeak:  numberColumn(GPUMemoryPeak, "MiB"),
		ColGPUMemoryTotal: numberColumn(GPUMemoryTotal, "MiB"),

		ColUsedPower:     numberColumn(Power, "W").lastPollOf(PowerMean),
		ColPowerMin:      numberColumn(PowerMin, "W"),
		ColPowerMean:     numberColumn(PowerMean, "W"),
		ColPowerStd:      numberColumn(PowerStd, "W"),
		ColPowerMax:      numberColumn(PowerMax, "W"),
		ColPowerLimit:    numberColumn(PowerLimit, "W"),
		ColEnergyCounter: numberColumn(EnergyCounter, "J"),
		ColUtil:          numberColumn(Util, "%").lastPollOf(UtilMean),
		ColUtilMean:      numberColumn(UtilMean, "%"),

		"label":                   labelColumn(labelRunName),
		"tracked_min_MiB":         numberColumn(TrackedMin, "MiB"),
		"gpu_memory_usable_MiB":   numberColumn(GPUMemoryUsable, "MiB"),
		"module_energy_counter_J": numberColumn(ModuleEnergyCounter, "J"),

		ColSWPowerCap:       flagColumn(ThrottleSWPowerCap).lastPollOf(ThrottledPercent),
		ColHWSlowdown:       flagColumn(ThrottleHWSlowdown).lastPollOf(ThrottledPercent),
		ColThrottleReasons:  {role: roleThrottleSet},
		ColThrottledPercent: numberColumn(ThrottledPercent, "%"),
	}
	for _, m := range metric.All {
		if _, taken := columns[m.Column]; !taken {
			columns[m.Column] = metricColumn(m.Name, m.Unit)
		}
	}
	return format{source: "the NVIDIA Management Library (NVML)", round: microsPerSecond, names: columns}
}

func samplesFormat() format {
	return format{kind: SamplesLog, requires: ColSampleMetric, names: map[string]column{
		ColTimeStamp:    {role: roleStamp},
		ColUnixTime:     {role: roleUnixTime, unit: "s"},
		ColHost:         labelColumn(labelHost),
		ColGPUUUID:      labelColumn(labelUUID),
		ColSampleMetric: labelColumn(labelMetric),
		ColSampleValue:  numberColumn(SampleValue, ""),
	}}
}

func netFormat() format {
	return format{kind: NetLog, requires: ColPort, names: map[string]column{
		ColTimeStamp: {role: roleStamp},
		ColUnixTime:  {role: roleUnixTime, unit: "s"},
		ColSpan:      numberColumn(Span, "s"),
		ColHost:      labelColumn(labelHost),
		ColJobID:     labelColumn(labelJob),
		ColPort:      labelColumn(labelPort),
		ColFabric:    labelColumn(labelFabric),
		ColSentBytes: numberColumn(SentBytes, "B"),
		ColRecvBytes: numberColumn(ReceivedBytes, "B"),
		ColEvent:     labelColumn(labelEvent),
		ColNote:      labelColumn(labelNote),
	}}
}
