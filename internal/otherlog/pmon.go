package otherlog

import "time"

// pmon's "sm" is one process's, so it is not the GPU's utilisation.
var pmon = Format{Source: "nvidia-smi pmon", Requires: "pid", Skew: time.Second, Columns: map[string][]string{
	"gpu_index":           {"gpu"},
	"pid":                 {"pid"},
	"process_sm_percent":  {"sm"},
	"used_gpu_memory_MiB": {"fb"},
	"process_name":        {"command"},
	"":                    {"type", "mem"},
}}
