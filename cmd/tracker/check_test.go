package main

import (
	"errors"
	"os"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"gputrack/internal/tracker/gpu"
	"gputrack/internal/tracker/host/netcount"
	"gputrack/internal/tracker/proc"
	"gputrack/internal/tracker/record"
)

// listed returns what a checklist prints, with single spaces between its words.
func listed(fill func(checklist)) string {
	var text strings.Builder
	list := checklist{tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)}
	fill(list)
	list.Flush()
	return strings.Join(strings.Fields(text.String()), " ")
}

func TestCheckGathersTheGPUsByTheirVerdict(t *testing.T) {
	probes := []record.Probe{
		{Info: gpu.Info{Index: 0}},
		{Info: gpu.Info{Index: 1}, Missing: []gpu.Missing{{What: "fan", Why: "it has none"}}},
		{Info: gpu.Info{Index: 2}, Missing: []gpu.Missing{{What: "clock", Why: "too old"}}},
		{Info: gpu.Info{Index: 3}, Fault: "it is lost"},
		{Info: gpu.Info{Index: 4}, Unproven: []gpu.Missing{{What: "fan", Why: "it is idle"}}},
	}
	const want = "GPU 0, 2 yes; GPU 1 no: it has none; GPU 3 no: it is lost; GPU 4 cannot tell: it is idle"
	if got := availability("fan", probes); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCheckNamesOnlyOwnAndTrackedProcesses(t *testing.T) {
	own, other := os.Getuid(), os.Getuid()+1
	for want, who := range map[string]proc.Process{
		"Process 7 sim on GPU 2, tracked":                                  {Name: "sim", UID: other, InJob: true},
		"Process 7 sim on GPU 2, left out because it is not part of job 4": {Name: "sim", UID: own},
		"Process unidentified on GPU 2, left out because it is hidden":     {Hidden: "it is hidden"},
		"Process another user's on GPU 2, left out":                        {Name: "sim", UID: other},
	} {
		who.PID = 7
		got := listed(func(c checklist) { c.process(&who, gpu.Info{Index: 2}, &proc.Filter{Job: "job 4"}) })
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCheckOfTheNetworkFailsUnlessEveryPortIsRead(t *testing.T) {
	with := func(ports ...netcount.Traffic) *source {
		return &source{network: func(time.Time) []netcount.Traffic { return ports }}
	}
	sound := netcount.Traffic{Port: "eth0", Fabric: "ethernet"}
	faulty := netcount.Traffic{Port: "ib0", Fault: "no counter"}
	for _, c := range []struct {
		src      *source
		text     string
		readable bool
	}{
		{with(sound), "Port eth0 yes (ethernet)", true},
		{with(faulty, sound), "Port ib0 no: no counter Port eth0 yes (ethernet)", false},
		{&source{noNetwork: errors.New("no port")}, "Network no: no port", false},
	} {
		var readable bool
		text := listed(func(list checklist) { readable = list.ports(c.src) })
		if text != c.text || readable != c.readable {
			t.Errorf("got %q and %v, want %q and %v", text, readable, c.text, c.readable)
		}
	}
}
