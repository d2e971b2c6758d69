// Package csvlog is the log format: its columns, a writer, and a streaming
// reader that maps other tools' logs onto the same records.
package csvlog

import "gputrack/internal/metric"

// The columns of format 1. Readers go by name, so a later release may add
// columns but never renames one or changes its meaning.
const (
	ColTimeStamp        = "time_stamp"
	ColGPUUUID          = "gpu_uuid"
	ColPID              = "pid"
	ColUsedMemory       = "used_gpu_memory_MiB"
	ColUsedPower        = "used_power_W"
	ColUtil             = "GPU_Util_%"
	ColSWPowerCap       = "sw_power_cap"
	ColHWSlowdown       = "hw_slowdown"
	ColUnixTime         = "unix_time_s"
	ColSpan             = "span_s"
	ColPolls            = "polls"
	ColHost             = "host"
	ColJobID            = "job_id"
	ColRank             = "rank"
	ColUser             = "user"
	ColProcessName      = "process_name"
	ColGPUIndex         = "gpu_index"
	ColGPUName          = "gpu_name"
	ColMIGUUID          = "mig_uuid"
	ColProcessPeak      = "process_peak_MiB"
	ColTrackedMean      = "tracked_mean_MiB"
	ColTrackedStd       = "tracked_std_MiB"
	ColTrackedPeak      = "tracked_peak_MiB"
	ColOtherProcesses   = "other_processes"
	ColGPUMemoryUsed    = "gpu_memory_used_MiB"
	ColGPUMemoryPeak    = "gpu_memory_peak_MiB"
	ColGPUMemoryTotal   = "gpu_memory_total_MiB"
	ColPowerMin         = "power_min_W"
	ColPowerMean        = "power_mean_W"
	ColPowerStd         = "power_std_W"
	ColPowerMax         = "power_max_W"
	ColPowerLimit       = "power_limit_W"
	ColUtilMean         = "util_mean_percent"
	ColTemperature      = "temperature_C"
	ColClockSM          = "clock_sm_MHz"
	ColEnergyCounter    = "energy_counter_J"
	ColThrottleReasons  = "throttle_reasons"
	ColThrottledPercent = "throttled_percent"
	ColPhase            = "phase"
	ColEvent            = "event"
	ColNote             = "note"
	ColGPUMemoryMean    = "gpu_memory_mean_MiB"
	ColGPUMemoryStd     = "gpu_memory_std_MiB"
	ColProcessPolls     = "process_polls"
	ColProcessMean      = "process_mean_MiB"
	ColProcessStd       = "process_std_MiB"
)

// Columns is the header of format 1; the columns of extra metrics follow it.
// The first eight are the Python gpu-memory-tracker's, in its order.
var Columns = []string{
	ColTimeStamp, ColGPUUUID, ColPID, ColUsedMemory, ColUsedPower, ColUtil, ColSWPowerCap, ColHWSlowdown,
	ColUnixTime, ColSpan, ColPolls,
	ColHost, ColJobID, ColRank, ColUser, ColProcessName, ColGPUIndex, ColGPUName, ColMIGUUID,
	ColProcessPeak, ColTrackedMean, ColTrackedStd, ColTrackedPeak, ColOtherProcesses,
	ColGPUMemoryUsed, ColGPUMemoryPeak, ColGPUMemoryTotal,
	ColPowerMin, ColPowerMean, ColPowerStd, ColPowerMax, ColPowerLimit,
	ColUtilMean, ColTemperature, ColClockSM, ColEnergyCounter,
	ColThrottleReasons, ColThrottledPercent, ColPhase, ColEvent, ColNote,
	ColGPUMemoryMean, ColGPUMemoryStd, ColProcessPolls, ColProcessMean, ColProcessStd,
}

// The columns that only the companion logs have.
const (
	ColSampleMetric = "metric"
	ColSampleValue  = "value"
	ColPort         = "port"
	ColFabric       = "fabric"
	ColSentBytes    = "sent_bytes"
	ColRecvBytes    = "received_bytes"
)

// SampleColumns is the header of the driver's buffered samples, one to a row.
var SampleColumns = []string{ColTimeStamp, ColUnixTime, ColHost, ColGPUUUID, ColSampleMetric, ColSampleValue}

// NetColumns is the header of the network log: a port's bytes within each span.
var NetColumns = []string{
	ColTimeStamp, ColUnixTime, ColSpan, ColHost, ColJobID, ColPort, ColFabric,
	ColSentBytes, ColRecvBytes, ColEvent, ColNote,
}

// A companion log's name is its log's stem and one of these.
const (
	SamplesSuffix = ".samples.csv"
	NetSuffix     = ".net.csv"
)

// SamplePower is the metric cell of a buffered sample of the GPU's power.
const SamplePower = metric.SamplePower

// Throttle is a set of reasons for lowered clocks.
type Throttle = metric.Throttle

// The reasons that mean a limit was hit.
const (
	ThrottleSWPowerCap = metric.ThrottleSWPowerCap
	ThrottleHWSlowdown = metric.ThrottleHWSlowdown
	ThrottleSWThermal  = metric.ThrottleSWThermal
	ThrottleHWThermal  = metric.ThrottleHWThermal
	ThrottlePowerBrake = metric.ThrottlePowerBrake
	ThrottleLimits     = metric.ThrottleLimits
)

// TimeLayout is how time_stamp is written, in local time.
const TimeLayout = "2006-01-02 15:04:05.000000"

// ListSeparator joins the tokens of an event or throttle_reasons cell. No
// spreadsheet splits on it, and it needs no quotes.
const ListSeparator = "|"

// The event tokens that the reader acts on. It ignores any other.
const (
	EventStart        = "start"
	EventStop         = "stop"
	EventMark         = "mark"
	EventSimulated    = "simulated"
	EventClockStep    = "clock_step"
	EventGPULost      = "gpu_lost"
	EventXidPrefix    = "xid:"
	EventExitPrefix   = "exit:"
	EventSignal       = "signal"
	EventSignalPrefix = "signal:"
	EventOOMKill      = "oom_kill"
	EventOrphaned     = "orphaned"
)
