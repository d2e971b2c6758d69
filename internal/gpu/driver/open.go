// Package driver reads GPUs through NVML. It is the only package with cgo.
//
// go-nvml binds lazily, so calling a function that the driver lacks kills the
// process. Every call here goes through a query, which has looked its symbol
// up. NVML is never shut down: that call can hang, and exiting does as well.
package driver

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/dl"
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gputrack/internal/gpu"
	"gputrack/internal/metric"
)

// DefaultLibrary is the name under which the driver installs NVML.
const DefaultLibrary = "libnvidia-ml.so.1"

// openPatience allows for GPUs without persistence mode, which take seconds to wake.
const openPatience = 10 * time.Second

// Config says where NVML is and what to read from it.
type Config struct {
	Library string
	Metrics []metric.Metric
	Buffers bool
}

type library struct {
	nvml.Interface
	Config
	xids *xidWatch
}

func (l *library) has(symbol string) bool { return l.Extensions().LookupSymbol(symbol) == nil }

// Open loads NVML and finds the GPUs. A process can do so only once.
func Open(c Config) (*gpu.Node, error) {
	l, err := load(c)
	if err != nil {
		return nil, err
	}
	node := &gpu.Node{Driver: "of unknown version", HostPIDs: true}
	if l.has("nvmlSystemGetDriverVersion") {
		if version, ret := l.SystemGetDriverVersion(); ret == nvml.SUCCESS {
			node.Driver, node.HostPIDs = version, givesHostPIDs(version)
		}
	}
	count, ret := l.DeviceGetCount()
	if ret != nvml.SUCCESS {
		return nil, fmt.Errorf("cannot count the GPUs: %s", describe(ret))
	}
	l.xids = newXidWatch(l)
	node.Xids = l.xids.xids
	node.Devices, node.Skipped = l.openAll(count)
	if len(node.Devices) == 0 {
		return nil, errors.New(strings.Join(append([]string{"driver " + node.Driver + " shows no accessible GPU"}, node.Skipped...), "; "))
	}
	l.xids.start()
	return node, nil
}

func load(c Config) (*library, error) {
	// go-nvml drops dlopen's reason, and calls nvmlInit without looking for it.
	shared := dl.New(c.Library, dl.RTLD_LAZY|dl.RTLD_GLOBAL)
	if err := shared.Open(); err != nil {
		return nil, fmt.Errorf("no NVIDIA driver library was found (%w)", err)
	}
	for _, symbol := range []string{"nvmlInit_v2", "nvmlDeviceGetCount_v2", "nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetUUID"} {
		if shared.Lookup(symbol) != nil {
			return nil, fmt.Errorf("%s is not NVML: it has no %s", c.Library, symbol)
		}
	}
	l := &library{Interface: nvml.New(nvml.WithLibraryPath(c.Library)), Config: c}
	if ret := l.Init(); ret != nvml.SUCCESS {
		return nil, fmt.Errorf("NVML does not start: %s", describe(ret))
	}
	return l, nil
}

// givesHostPIDs reports whether a driver is from before PIDs were translated
// into the caller's namespace.
func givesHostPIDs(version string) bool {
	var major, minor int
	fmt.Sscanf(version, "%d.%d", &major, &minor)
	return major < 545 && (major != 535 || minor < 113)
}

// openAll opens the GPUs side by side, since any of them may hang.
func (l *library) openAll(count int) (devices []gpu.Device, skipped []string) {
	type result struct {
		devices []gpu.Device
		ret     nvml.Return
	}
	results := make([]chan result, count)
	for i := range results {
		results[i] = make(chan result, 1)
		go func() {
			devices, ret := l.openGPU(i)
			results[i] <- result{devices, ret}
		}()
	}
	deadline := time.Now().Add(openPatience)
	var reasons []string
	indexes := map[string][]string{}
	for i := range results {
		why := "a call to the driver does not return"
		select {
		case r := <-results[i]:
			if r.ret == nvml.SUCCESS {
				devices = append(devices, r.devices...)
				continue
			}
			why = describe(r.ret)
		case <-time.After(max(time.Until(deadline), 10*time.Millisecond)):
		}
		if !slices.Contains(reasons, why) {
			reasons = append(reasons, why)
		}
		indexes[why] = append(indexes[why], strconv.Itoa(i))
	}
	for _, why := range reasons {
		skipped = append(skipped, fmt.Sprintf("GPU %s left out: %s", strings.Join(indexes[why], ", "), why))
	}
	return devices, skipped
}

// openGPU returns the GPU's MIG instances, or the GPU itself if it has none.
func (l *library) openGPU(index int) ([]gpu.Device, nvml.Return) {
	board, ret := l.DeviceGetHandleByIndex(index)
	if ret != nvml.SUCCESS {
		return nil, ret
	}
	info := gpu.Info{Index: index}
	if info.UUID, ret = board.GetUUID(); ret != nvml.SUCCESS {
		return nil, ret
	}
	if l.has("nvmlDeviceGetName") {
		if name, ret := board.GetName(); ret == nvml.SUCCESS {
			info.Name = name
		}
	}
	noXids := l.xids.register(board, info.UUID)
	var devices []gpu.Device
	for _, instance := range l.migInstances(board) {
		info.MIGUUID = instance.uuid
		devices = append(devices, newDevice(l, info, board, instance.Device, noXids))
	}
	if len(devices) == 0 {
		devices = append(devices, newDevice(l, info, board, board, noXids))
	}
	return devices, nvml.SUCCESS
}

type migInstance struct {
	nvml.Device
	uuid string
}

func (l *library) migInstances(board nvml.Device) []migInstance {
	if !l.has("nvmlDeviceGetMigMode") || !l.has("nvmlDeviceGetMaxMigDeviceCount") || !l.has("nvmlDeviceGetMigDeviceHandleByIndex") {
		return nil
	}
	if mode, _, ret := board.GetMigMode(); ret != nvml.SUCCESS || mode != nvml.DEVICE_MIG_ENABLE {
		return nil
	}
	var instances []migInstance
	slots, _ := board.GetMaxMigDeviceCount()
	for slot := range slots {
		// A slot that fails is empty, or another job's.
		if handle, ret := board.GetMigDeviceHandleByIndex(slot); ret == nvml.SUCCESS {
			if uuid, ret := handle.GetUUID(); ret == nvml.SUCCESS {
				instances = append(instances, migInstance{handle, uuid})
			}
		}
	}
	return instances
}
