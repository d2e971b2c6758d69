package driver

import (
	"fmt"
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gputrack/internal/tracker/gpu"
)

// bareDriver has none of the optional calls.
type bareDriver struct {
	nvml.Interface
	nvml.ExtendedInterface
}

func (d bareDriver) Extensions() nvml.ExtendedInterface { return d }
func (bareDriver) LookupSymbol(name string) error       { return fmt.Errorf("there is no %s", name) }

func TestEachDeviceIsFoundOnceAsMIGIsSwitchedOnAndOff(t *testing.T) {
	f := newFinder(&library{Interface: bareDriver{}})
	for _, step := range []struct {
		name      string
		instances []migInstance
		undivided bool
		want      string // These are the new devices, and whether the whole GPU is divided.
	}{
		{"a whole GPU", nil, true, "[GPU 0] false"},
		{"the same again", nil, true, "[] false"},
		{"an instance", []migInstance{{uuid: "MIG-1"}}, false, "[GPU 0 (MIG-1)] true"},
		{"a second one", []migInstance{{uuid: "MIG-1"}, {uuid: "MIG-2"}}, false, "[GPU 0 (MIG-2)] true"},
		{"they do not answer", nil, false, "[] true"},
		{"MIG is off", nil, true, "[] false"},
	} {
		f.add(board{Info: gpu.Info{UUID: "a"}, instances: step.instances, undivided: step.undivided})
		var found []gpu.Info
		for _, d := range f.take() {
			found = append(found, d.Info())
		}
		wantPrinted(t, step.name, fmt.Sprint(found, f.known["a"][""].divided.Load()), step.want)
	}
}
