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
	"math"
	"reflect"
	"slices"
	"unsafe"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gputrack/internal/gpu"
	"gputrack/internal/metric"
)

// The _v2 lists are called directly. go-nvml insists on _v3, whose entries
// overrun its buffer on drivers 535.43 to 535.86, while those of _v2 have had
// one size in every release.
const (
	computeListSymbol = "nvmlDeviceGetComputeRunningProcesses_v2"
	mpsListSymbol     = "nvmlDeviceGetMPSComputeRunningProcesses_v2"
	maxProcesses      = 1 << 16
)

// processLists reads a device's compute processes and MPS clients.
type processLists struct {
	compute, mps, memory *query
	computeList, mpsList unsafe.Pointer
	entries              []C.processInfo
	sawClients           bool // at the latest poll
}

func newProcessLists(l *library) *processLists {
	return &processLists{
		compute: l.query(gpu.ProcessList, computeListSymbol), computeList: findSymbol(computeListSymbol),
		mps: l.query(gpu.MPSClients, mpsListSymbol), mpsList: findSymbol(mpsListSymbol),
		memory:  l.query(gpu.ProcessMemory),
		entries: make([]C.processInfo, 32),
	}
}

func findSymbol(name string) unsafe.Pointer {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	return C.findSymbol(cName)
}

func (p *processLists) read(d *device, r *gpu.Reading) {
	// go-nvml's device is a struct that holds NVML's handle and nothing else.
	handle := reflect.ValueOf(d.part).Field(0).UnsafePointer()
	if !d.ask(p.compute, func() nvml.Return { return p.merge(p.computeList, handle, r) }) {
		return
	}
	computeOnly := len(r.Processes)
	if !d.ask(p.mps, func() nvml.Return { return p.merge(p.mpsList, handle, r) }) && p.sawClients {
		// Without the clients, the job would seem to have left the GPU.
		r.Processes = r.Processes[:0]
		return
	}
	p.sawClients, r.ProcessesKnown = len(r.Processes) > computeOnly, true
	if slices.ContainsFunc(r.Processes, func(p gpu.Process) bool { return math.IsNaN(p.MemoryMiB) }) {
		d.failures = append(d.failures, failure{p.memory, noProcessMemory})
	}
}

// merge adds one list to r. A PID that is listed twice has the larger figure,
// never the sum.
func (p *processLists) merge(list, handle unsafe.Pointer, r *gpu.Reading) nvml.Return {
	entries, ret := p.fetch(list, handle)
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
