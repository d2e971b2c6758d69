// Package metric is the one table of what can be recorded. It feeds the
// tracker's --metrics and --check, the log's columns, the reader's --plot and the manual.
package metric

import (
	"cmp"
	"slices"
	"strings"
)

// Metric is one quantity with a column of its own. Its cell is the mean of
// the readings within the row's span.
type Metric struct {
	Name         string   // as typed after --plot and --metrics; it ends a figure's file name
	Long         string   // its name in the tracker's messages, if that is another
	Aliases      []string // other tools' names for it
	Column       string   // its name in the log, ending in the unit
	Label        string   // its name on a figure
	Unit         string   // as printed on an axis
	PerProcess   bool     // the cell is the row's process's, not the whole GPU's
	PerHost      bool     // the cell is about the job's part of the node, and every GPU's row repeats it
	Always       bool     // in every log, asked for or not
	OnlyWithWork bool     // the reader skips it until a log reports work, which spares other logs its cost
	Source       Source   // empty for what every poll reads in its own way, and for the host's
}

// String is the metric's name in the tracker's messages and in --check.
func (m Metric) String() string { return cmp.Or(m.Long, m.Name) }

// Is reports whether the two are the same metric.
func (m Metric) Is(other Metric) bool { return m.Name == other.Name }

// Values holds readings by their metric's Name. What is absent is unknown.
type Values map[string]float64

// Source says where NVML keeps a metric.
type Source struct {
	Call    Call
	ID      uint32  // the sensor, clock, counter, field or GPM metric, by its number in nvml.h
	Scope   uint32  // a field's scope
	Divisor float64 // from NVML's unit to the column's; 0 if they are the same
	Rate    bool    // NVML counts upwards, and the column is the rise per second
}

// Call is the C name of an NVML function.
type Call string

// The functions that a Source can name.
const (
	Temperature       Call = "nvmlDeviceGetTemperature"
	Clock             Call = "nvmlDeviceGetClockInfo"
	ApplicationClock  Call = "nvmlDeviceGetApplicationsClock"
	FanSpeed          Call = "nvmlDeviceGetFanSpeed"
	FreeMemory        Call = "nvmlDeviceGetMemoryInfo"
	MemoryUtilization Call = "nvmlDeviceGetUtilizationRates"
	PCIe              Call = "nvmlDeviceGetPcieThroughput"
	Field             Call = "nvmlDeviceGetFieldValues"
	ProcessSM         Call = "nvmlDeviceGetProcessUtilization"
	GPM               Call = "nvmlGpmMetricsGet"
)

const allLinks = 0xFFFFFFFF

// What every poll of a GPU reads. The log has several columns for each, and
// Column is the chief one. The long names are those of Score-P's NVML plugin.
var (
	Memory      = Metric{Name: "mem", Long: "mem_used", Aliases: []string{"memory"}, Column: "used_gpu_memory_MiB", Label: "GPU memory", Unit: "MiB", Always: true}
	Power       = Metric{Name: "pow", Long: "power_usage", Aliases: []string{"power"}, Column: "used_power_W", Label: "Power", Unit: "W", Always: true}
	Utilization = Metric{Name: "util", Long: "utilization_gpu", Aliases: []string{"utilization", "utilisation"}, Column: "GPU_Util_%", Label: "GPU utilisation", Unit: "%", Always: true}
	Throttling  = Metric{Name: "throttle", Long: "throttle_reasons", Aliases: []string{"throttling"}, Column: "throttled_percent", Label: "Throttled", Unit: "%", Always: true}
)

// Every log has these two as well.
var (
	GPUTemperature = Metric{Name: "temp", Long: "temperature", Column: "temperature_C", Label: "Temperature", Unit: "°C", Always: true, Source: Source{Call: Temperature}}
	SMClock        = Metric{Name: "clock_sm", Column: "clock_sm_MHz", Label: "SM clock", Unit: "MHz", Always: true, Source: Source{Call: Clock, ID: 1}}
)

// The reader works these out for its findings. They are not in All, since nobody can ask to record them.
var (
	PowerLimit     = Metric{Name: "power_limit", Unit: "W"}
	OtherProcesses = Metric{Name: "other_processes"}
	OthersMemory   = Metric{Name: "others_mem", Unit: "MiB"}

	// Each of these is the part of Throttling that has one cause.
	ThermalLimit = Metric{Name: "thermal", Unit: "%"}
	PowerBrake   = Metric{Name: "power_brake", Unit: "%"}
	HWSlowdown   = Metric{Name: "hw_slowdown", Unit: "%"}
	PowerCap     = Metric{Name: "power_cap", Unit: "%"}
)

// WorkClock is the SM clock for explaining a program's throughput. Whoever needs it in every log asks for SMClock.
var WorkClock = Metric{Name: SMClock.Name, Unit: SMClock.Unit, OnlyWithWork: true}

// Only nvidia-smi's logs have the utilisation of the video engines, which Utilization leaves out.
var (
	Encoder = Metric{Name: "encoder", Unit: "%"}
	Decoder = Metric{Name: "decoder", Unit: "%"}
	// EncoderWork is any of the encoder's statistics, such as its sessions. It only tells whether the encoder is in use.
	EncoderWork = Metric{Name: "encoder_work"}
)

// Capacity is a counter for Score-P. It is not in All, since a log has it as a fact about the GPU.
var Capacity = Metric{Name: "mem_total", Label: "Total memory", Unit: "MiB"}

// The host's side.
var (
	CPU             = Metric{Name: "cpu", Column: "cpu_cores_used", Label: "CPU use", Unit: "cores", PerHost: true, Always: true}
	CPUAllowed      = Metric{Name: "cpu_allowed", Column: "cpu_cores_allowed", Label: "CPU allowed", Unit: "cores", PerHost: true, Always: true}
	HostMemory      = Metric{Name: "host_mem", Column: "host_memory_MiB", Label: "Host memory", Unit: "MiB", PerHost: true, Always: true}
	HostMemoryLimit = Metric{Name: "host_mem_limit", Column: "host_memory_limit_MiB", Label: "Host memory limit", Unit: "MiB", PerHost: true, Always: true}
	Read            = Metric{Name: "read", Column: "read_MiB_per_s", Label: "Data read", Unit: "MiB/s", PerHost: true, Always: true}
	Write           = Metric{Name: "write", Column: "write_MiB_per_s", Label: "Data written", Unit: "MiB/s", PerHost: true, Always: true}
)

// All lists every metric.
var All = []Metric{
	Memory, Power, Utilization, Throttling, GPUTemperature, SMClock,

	{Name: "clock_mem", Column: "clock_mem_MHz", Label: "Memory clock", Unit: "MHz", Source: Source{Call: Clock, ID: 2}},
	{Name: "freq_graphics", Column: "app_clock_graphics_MHz", Label: "Graphics application clock", Unit: "MHz", Source: Source{Call: ApplicationClock}},
	{Name: "freq_sm", Column: "app_clock_sm_MHz", Label: "SM application clock", Unit: "MHz", Source: Source{Call: ApplicationClock, ID: 1}},
	{Name: "freq_mem", Column: "app_clock_mem_MHz", Label: "Memory application clock", Unit: "MHz", Source: Source{Call: ApplicationClock, ID: 2}},
	{Name: "fan_speed", Column: "fan_speed_percent", Label: "Fan speed", Unit: "%", Source: Source{Call: FanSpeed}},
	{Name: "mem_free", Column: "gpu_memory_free_MiB", Label: "Free memory", Unit: "MiB", Source: Source{Call: FreeMemory}},
	{Name: "utilization_mem", Column: "memory_util_percent", Label: "Memory utilisation", Unit: "%", Source: Source{Call: MemoryUtilization}},
	{Name: "gpu_power_instant", Column: "gpu_power_instant_W", Label: "Instant GPU power", Unit: "W", Source: Source{Call: Field, ID: 186, Divisor: 1000}},
	{Name: "module_power_instant", Column: "module_power_instant_W", Label: "Instant module power", Unit: "W", Source: Source{Call: Field, ID: 186, Scope: 1, Divisor: 1000}},
	{Name: "pcie_send", Column: "pcie_send_KB_per_s", Label: "PCIe sent", Unit: "KB/s", Source: Source{Call: PCIe}},
	{Name: "pcie_recv", Column: "pcie_recv_KB_per_s", Label: "PCIe received", Unit: "KB/s", Source: Source{Call: PCIe, ID: 1}},
	{Name: "nvlink_send", Column: "nvlink_send_MiB_per_s", Label: "NVLink sent", Unit: "MiB/s", Source: Source{Call: Field, ID: 138, Scope: allLinks, Divisor: 1024, Rate: true}},
	{Name: "nvlink_recv", Column: "nvlink_recv_MiB_per_s", Label: "NVLink received", Unit: "MiB/s", Source: Source{Call: Field, ID: 139, Scope: allLinks, Divisor: 1024, Rate: true}},
	{Name: "process_sm", Column: "process_sm_percent", Label: "Process SM utilisation", Unit: "%", PerProcess: true, Source: Source{Call: ProcessSM}},

	// The numeric aliases are DCGM's field ids.
	{Name: "engine_active", Aliases: []string{"1001"}, Column: "engine_active_percent", Label: "Engine activity", Unit: "%", Source: Source{Call: GPM, ID: 1}},
	{Name: "sm_active", Aliases: []string{"1002"}, Column: "sm_active_percent", Label: "SM activity", Unit: "%", Source: Source{Call: GPM, ID: 2}},
	{Name: "sm_occupancy", Aliases: []string{"1003"}, Column: "sm_occupancy_percent", Label: "SM occupancy", Unit: "%", Source: Source{Call: GPM, ID: 3}},
	{Name: "tensor_active", Aliases: []string{"1004"}, Column: "tensor_active_percent", Label: "Tensor activity", Unit: "%", Source: Source{Call: GPM, ID: 5}},
	{Name: "dram_active", Aliases: []string{"1005"}, Column: "dram_active_percent", Label: "DRAM activity", Unit: "%", Source: Source{Call: GPM, ID: 10}},
	{Name: "fp64_active", Aliases: []string{"1006"}, Column: "fp64_active_percent", Label: "FP64 activity", Unit: "%", Source: Source{Call: GPM, ID: 11}},
	{Name: "fp32_active", Aliases: []string{"1007"}, Column: "fp32_active_percent", Label: "FP32 activity", Unit: "%", Source: Source{Call: GPM, ID: 12}},
	{Name: "fp16_active", Aliases: []string{"1008"}, Column: "fp16_active_percent", Label: "FP16 activity", Unit: "%", Source: Source{Call: GPM, ID: 13}},
	{Name: "gpm_pcie_send", Aliases: []string{"1009"}, Column: "gpm_pcie_send_MiB_per_s", Label: "PCIe sent (GPM)", Unit: "MiB/s", Source: Source{Call: GPM, ID: 20}},
	{Name: "gpm_pcie_recv", Aliases: []string{"1010"}, Column: "gpm_pcie_recv_MiB_per_s", Label: "PCIe received (GPM)", Unit: "MiB/s", Source: Source{Call: GPM, ID: 21}},
	{Name: "gpm_nvlink_send", Aliases: []string{"1011"}, Column: "gpm_nvlink_send_MiB_per_s", Label: "NVLink sent (GPM)", Unit: "MiB/s", Source: Source{Call: GPM, ID: 61}},
	{Name: "gpm_nvlink_recv", Aliases: []string{"1012"}, Column: "gpm_nvlink_recv_MiB_per_s", Label: "NVLink received (GPM)", Unit: "MiB/s", Source: Source{Call: GPM, ID: 60}},
	{Name: "tensor_imma_active", Aliases: []string{"1013"}, Column: "tensor_imma_active_percent", Label: "Integer tensor activity", Unit: "%", Source: Source{Call: GPM, ID: 9}},
	{Name: "tensor_hmma_active", Aliases: []string{"1014"}, Column: "tensor_hmma_active_percent", Label: "Half-precision tensor activity", Unit: "%", Source: Source{Call: GPM, ID: 7}},

	CPU, CPUAllowed, HostMemory, HostMemoryLimit, Read, Write,

	// A new metric goes here, where it shifts no other.
}

// Find returns the metric with this name, alias or column, in any letter case.
func Find(name string) (Metric, bool) {
	same := func(s string) bool { return strings.EqualFold(s, name) }
	for _, m := range All {
		if same(m.Name) || same(m.String()) || same(m.Column) || slices.ContainsFunc(m.Aliases, same) {
			return m, true
		}
	}
	return Metric{}, false
}

// SamplePower is the name of power among the driver's buffered samples.
const SamplePower = "power_W"
