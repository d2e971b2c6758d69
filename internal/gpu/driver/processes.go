package driver

/*
#cgo LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>

typedef struct {
	unsigned int pid;
	unsigned long long usedBytes;
	unsigned int gpuInstance, computeInstance;
} processInfo;

typedef struct { int ret; unsigned int count; } listResult;

static void *findSymbol(const char *name) { return dlsym(RTLD_DEFAULT, name); }

static listResult callList(void *list, void *device, unsigned int capacity, processInfo *entries) {
	listResult r = {0, capacity};
	r.ret = ((int (*)(void *, unsigned int *, processInfo *))list)(device, &r.count, entries);
	return r;
}
*/
import "C"

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"unsafe"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gputrack/internal/gpu"
	"gputrack/internal/metric"
)

const (
	maxProcesses = 1 << 16
	// maxUnlistedMiB is more than a driver uses on a GPU that no process occupies.
	maxUnlistedMiB = 64
)

// processLists reads a device's compute processes and MPS clients.
type processLists struct {
	compute, mps processList
	memory       *query
	entries      []C.processInfo
	sawClients   bool // at the latest poll
}

// processList is called directly. go-nvml insists on _v3, whose entries overrun
// its buffer on drivers 535.43 to 535.86, while those of _v2 have had one size
// in every release.
type processList struct {
	*query
	functions []unsafe.Pointer // the first that the driver does not refuse is used
}

func newProcessLists(d *device) *processLists {
	p := &processLists{
		compute: newProcessList(d, gpu.ProcessList, "nvmlDeviceGetComputeRunningProcesses"),
		mps:     newProcessList(d, gpu.MPSClients, "nvmlDeviceGetMPSComputeRunningProcesses"),
		memory:  d.query(gpu.ProcessMemory),
		entries: make([]C.processInfo, 32),
	}
	const noList = "there is no process list"
	p.mps.unproven, p.memory.unproven = noList, noList
	return p
}

func newProcessList(d *device, what, name string) processList {
	list := processList{query: d.query(what, name+"_v2")}
	for _, symbol := range []string{name + "_v2", name + "_v3"} {
		if d.lib.has(symbol) && (symbol == name+"_v2" || hasSoundV3Lists(d.lib.version)) {
			list.functions, list.lacks = append(list.functions, findSymbol(symbol)), ""
		}
	}
	return list
}

func hasSoundV3Lists(version string) bool {
	var major, minor int
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	return err == nil && (major != 535 || minor > 86)
}

func findSymbol(name string) unsafe.Pointer {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	return C.findSymbol(cName)
}

func (p *processLists) read(d *device, r *gpu.Reading) {
	// go-nvml's device is a struct that holds NVML's handle and nothing else.
	handle := reflect.ValueOf(d.part).Field(0).UnsafePointer()
	if !d.ask(p.compute.query, func() nvml.Return { return p.merge(&p.compute, handle, r) }) {
		return
	}
	computeOnly := len(r.Processes)
	if !d.ask(p.mps.query, func() nvml.Return { return p.merge(&p.mps, handle, r) }) && p.sawClients {
		// Without the clients, the job would seem to have left the GPU.
		r.Processes = r.Processes[:0]
		return
	}
	p.sawClients, r.ProcessesKnown = len(r.Processes) > computeOnly, true
	doubtZeros(r)
	switch {
	case len(r.Processes) == 0:
		p.memory.unproven = "no process runs"
	case slices.ContainsFunc(r.Processes, func(p gpu.Process) bool { return math.IsNaN(p.MemoryMiB) }):
		d.fail(p.memory, noProcessMemory)
	default:
		p.memory.unproven = ""
	}
}

// doubtZeros believes 0 bytes only if the other processes account for what the
// GPU has in use. Inside a container, drivers up to R560 say 0 for every process.
func doubtZeros(r *gpu.Reading) {
	unlisted := r.MemoryMiB
	for _, p := range r.Processes {
		unlisted -= p.MemoryMiB
	}
	for i, p := range r.Processes {
		if p.MemoryMiB == 0 && !(unlisted <= maxUnlistedMiB) {
			r.Processes[i].MemoryMiB = math.NaN()
		}
	}
}

// merge adds one list to r. A PID that is listed twice has the larger figure,
// never the sum.
func (p *processLists) merge(list *processList, handle unsafe.Pointer, r *gpu.Reading) nvml.Return {
	entries, ret := p.fetch(list.functions[0], handle)
	if len(list.functions) > 1 && (ret == nvml.ERROR_NOT_SUPPORTED || ret == nvml.ERROR_FUNCTION_NOT_FOUND || ret == nvml.ERROR_DEPRECATED) {
		list.functions = list.functions[1:]
		entries, ret = p.fetch(list.functions[0], handle)
	}
	for _, e := range entries {
		seen := gpu.Process{PID: int(e.pid), MemoryMiB: float64(e.usedBytes) / mib}
		if seen.MemoryMiB > metric.Ceiling("MiB") { // all ones stand for "not available"
			seen.MemoryMiB = math.NaN()
		}
		i := slices.IndexFunc(r.Processes, func(p gpu.Process) bool { return p.PID == seen.PID })
		if i < 0 {
			r.Processes = append(r.Processes, seen)
		} else if known := &r.Processes[i].MemoryMiB; math.IsNaN(*known) || seen.MemoryMiB > *known {
			*known = seen.MemoryMiB
		}
	}
	return ret
}

func (p *processLists) fetch(list, handle unsafe.Pointer) ([]C.processInfo, nvml.Return) {
	for {
		result := C.callList(list, handle, C.uint(len(p.entries)), &p.entries[0])
		ret, count := nvml.Return(result.ret), int(result.count)
		switch {
		case ret == nvml.SUCCESS && count <= len(p.entries):
			return p.entries[:count], ret
		case ret == nvml.SUCCESS:
			return nil, implausible
		case ret != nvml.ERROR_INSUFFICIENT_SIZE || count > maxProcesses || len(p.entries) >= maxProcesses:
			return nil, ret
		}
		p.entries = make([]C.processInfo, max(2*len(p.entries), count+8))
	}
}
