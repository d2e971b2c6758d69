package gpu

import (
	"math"
	"testing"
)

func TestResetLeavesNoValueOfThePollBefore(t *testing.T) {
	r := Reading{Metrics: []float64{1}, Processes: []Process{{}}, Samples: []Sample{{}}, Missing: []Missing{{}}}
	r.Reset()
	for i, x := range []float64{
		r.MemoryMiB, r.CapacityMiB, r.UsableMiB, r.PowerW, r.PowerLimitW, r.EnergyJ, r.ModuleEnergyJ, r.UtilPercent, r.Metrics[0],
	} {
		if !math.IsNaN(x) {
			t.Errorf("value %d is %v", i, x)
		}
	}
	if len(r.Processes)+len(r.Samples)+len(r.Missing) > 0 {
		t.Errorf("something is left in %+v", r)
	}
}

func TestXidConcernsItsGPUAndTheInstancesThatItMayBeOf(t *testing.T) {
	instance := Info{UUID: "a", MIGUUID: "MIG-1", Instance: Instance{1, 2}}
	for _, c := range []struct {
		from   Instance
		device Info
		want   bool
	}{
		{Instance{1, 2}, Info{UUID: "a"}, true},
		{Instance{1, 2}, Info{UUID: "b"}, false},
		{Instance{1, 2}, instance, true},
		{Instance{3, 2}, instance, false},
		{Instance{1, 3}, instance, false},
		{Instance{1, AnyInstance}, instance, true},
		{Instance{1, 2}, Info{UUID: "a", MIGUUID: "MIG-1", Instance: Instance{AnyInstance, AnyInstance}}, true},
	} {
		if (Xid{UUID: "a", Instance: c.from}).Concerns(c.device) != c.want {
			t.Errorf("an error of %v concerns %#v: %v", c.from, c.device, !c.want)
		}
	}
}

func TestDeviceIsCalledByItsIndexOrTheStartOfAUUID(t *testing.T) {
	device := Info{Index: 10, UUID: "GPU-123abc", MIGUUID: "MIG-77"}
	for name, want := range map[string]bool{
		"10": true, "123": true, "gpu-123A": true, "MIG-7": true,
		"12": false, "1": false, "abc": false, "MIG-8": false, "": false,
	} {
		if device.called(name) != want {
			t.Errorf("it is called %q: %v", name, !want)
		}
	}
}
