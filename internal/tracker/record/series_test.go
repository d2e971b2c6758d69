package record

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gputrack/internal/metric"
	"gputrack/internal/tracker/gpu"
	"gputrack/internal/tracker/proc"
)

func TestLostGPUHasNoFiguresUntilItIsBack(t *testing.T) {
	g := newRig(time.Minute, 8*time.Second)
	g.Phase = "solve"
	g.read = func(poll int, _ time.Time, r *gpu.Reading) {
		r.CapacityMiB, r.PowerLimitW = 16000, 700
		if poll == 3 || poll == 4 {
			r.Lost = errors.New("off the bus")
		}
	}
	rows, totals := g.run(t)
	wantOutline(t, rows, "0-0/1 start", "2-2/2", "3-0/0 gpu_lost", "5-0/1 gpu_back", "8-3/3 stop")
	wantColumn(t, rows, "power_mean_W", "100", "100", "", "100", "100")
	wantColumn(t, rows, "power_limit_W", "700", "700", "", "700", "700")
	wantColumn(t, rows, "gpu_memory_total_MiB", "16000", "16000", "", "16000", "16000")
	wantColumn(t, rows[2:3], "phase", "solve")
	g.wantWarnings(t, "GPU 0 is lost (off the bus); it will be recorded again if it returns", "GPU 0 answers again")
	if got := totals.Devices[0].Usage.Joules(); got != 500 {
		t.Errorf("5 s at 100 W give %v J", got)
	}
}

func TestGPUThatStaysLostStillGetsALastRow(t *testing.T) {
	g := newRig(time.Minute, 5*time.Second)
	g.read = func(poll int, _ time.Time, r *gpu.Reading) {
		if poll >= 3 {
			r.Lost = errors.New("off the bus")
		}
	}
	rows, _ := g.run(t)
	wantOutline(t, rows, "0-0/1 start", "2-2/2", "3-0/0 gpu_lost", "5-0/0 stop")
	wantColumn(t, rows[3:], "note", "stopped: the duration is over; the GPU did not answer the last poll")
}

func TestCostlyCallsAreMadeOnlyWhenTheyAreNeeded(t *testing.T) {
	const ms = time.Millisecond
	g := newRig(2*time.Second, 3750*ms)
	g.Poll = 250 * ms
	// The second phase is too short for the counter to resolve.
	g.clock.Marks = []TimedMark{{2600 * ms, Mark{Phase: "a", Event: "mark"}}, {2610 * ms, Mark{Phase: "b", Event: "mark"}}}
	var energy, slow []time.Duration
	g.Devices = []gpu.Device{scriptedGPU{read: func(_ int, req gpu.Request, _ *gpu.Reading) {
		if req.Energy {
			energy = append(energy, req.At.Sub(epoch))
		}
		if req.Slow {
			slow = append(slow, req.At.Sub(epoch))
		}
	}}}
	g.run(t)
	if want := []time.Duration{0, 2000 * ms, 2600 * ms, 3750 * ms}; !slices.Equal(energy, want) {
		t.Errorf("the counter is read at %v, want %v", energy, want)
	}
	if want := []time.Duration{0, 1000 * ms, 2000 * ms, 2600 * ms, 2610 * ms, 3750 * ms}; !slices.Equal(slow, want) {
		t.Errorf("the slow calls are made at %v, want %v", slow, want)
	}
}

func TestStandbyGPUHasRowsFromItsFirstTrackedProcessOn(t *testing.T) {
	g := newRig(5*time.Second, 10*time.Second)
	g.Devices = nil
	never := scriptedGPU{gpu.Info{UUID: "GPU-a"}, func(int, gpu.Request, *gpu.Reading) {}}
	later := scriptedGPU{gpu.Info{UUID: "GPU-b"}, func(second int, req gpu.Request, r *gpu.Reading) {
		if second >= 3 {
			r.Processes = append(r.Processes, gpu.Process{PID: 7})
		}
		if req.Energy {
			r.EnergyJ = 100 * float64(second)
		}
	}}
	g.Standby = []gpu.Device{never, later}
	rows, totals := g.run(t)
	wantOutline(t, rows, "3-0/1 start", "5-2/2", "10-5/5 stop")
	wantColumn(t, rows, "energy_counter_J", "300", "500", "1000")
	if len(totals.Devices) != 1 || totals.Devices[0].UUID != "GPU-b" {
		t.Errorf("the totals are %v", totals.Devices)
	}
}

func TestRotationKeepsItsPeriodAndEachFileHasAStartRow(t *testing.T) {
	g := newRig(10*time.Second, 60*time.Second)
	g.Config.Rotate = 25 * time.Second
	g.StartNote = "version 1"
	g.read = idle
	rows, _ := g.run(t)
	if want := []time.Duration{30 * time.Second, 50 * time.Second}; !slices.Equal(g.rotations, want) {
		t.Errorf("files begin at %v, want %v", g.rotations, want)
	}
	wantColumn(t, rows, "event", "start", "", "", "", "start", "", "start|stop")
	wantColumn(t, rows[4:5], "note", "version 1")
}

func TestUrgentMarkSavesThePollsBeforeItsOwn(t *testing.T) {
	g := newRig(time.Minute, 5*time.Second)
	g.clock.Marks = []TimedMark{{2500 * time.Millisecond, Mark{Event: "orphaned", Urgent: true}}}
	g.read = idle
	rows, _ := g.run(t)
	wantOutline(t, rows, "0-0/1 start", "2-2/2 orphaned", "2.5-0.5/1 orphaned", "5-2.5/3 stop")
}

func TestReselectJudgesAKnownProcessAnew(t *testing.T) {
	g := newRig(time.Minute, 4*time.Second)
	g.clock.Marks = []TimedMark{{2500 * time.Millisecond, Mark{Reselect: true}}}
	lookups := 0
	g.Select = func(pid int) (*proc.Process, bool) {
		lookups++
		return &proc.Process{ID: proc.ID{PID: pid}}, lookups > 1
	}
	g.read = func(_ int, _ time.Time, r *gpu.Reading) { r.Processes = []gpu.Process{{PID: 7}} }
	rows, _ := g.run(t)
	wantOutline(t, rows, "0-0/1 start", "2-2/2", "2.5-0.5/1", "4-1.5/2 stop")
	wantColumn(t, rows, "pid", "", "", "7", "7")
}

func TestNewXidGetsARowAtOnceButARepeatedOneWaits(t *testing.T) {
	g := newRig(time.Minute, 8*time.Second)
	g.read = idle
	g.Xids = func() []gpu.Xid {
		return map[int][]gpu.Xid{
			2: {{UUID: "GPU-1", Code: 13}},
			3: {{UUID: "GPU-1", Code: 13}},
			4: {{UUID: "GPU-other", Code: 48}},
			6: {{UUID: "GPU-1", Code: 79}},
		}[g.polls]
	}
	rows, _ := g.run(t)
	wantOutline(t, rows, "0-0/1 start", "2-2/2 xid:13", "6-4/4 xid:13|xid:79", "8-2/2 stop")
	g.wantWarnings(t, "GPU 0: the driver reported Xid 13", "GPU 0: the driver reported Xid 79")
}

func TestNewPeakIsATenthHigherOrAQuarterOfTheRoom(t *testing.T) {
	const gib = 1024
	for _, c := range []struct{ logged, limit, least float64 }{
		{20 * gib, 80 * gib, 22 * gib},
		{76 * gib, 80 * gib, 77 * gib},
		{20 * gib, math.NaN(), 22 * gib},
		{0, 80 * gib, 32},
		{80*gib - 40, 80 * gib, 80*gib - 8},
	} {
		peak := loggedPeak(c.logged)
		if !peak.isClearlyBelow(c.least, c.limit) || peak.isClearlyBelow(c.least-1, c.limit) {
			t.Errorf("after %v of %v MiB, new peaks do not begin at %v", c.logged, c.limit, c.least)
		}
	}
}

func TestNewPeakOfEitherMemoryEndsTheSpan(t *testing.T) {
	for name, set := range map[string]func(*gpu.Reading, float64){
		"tracked":   func(r *gpu.Reading, mib float64) { r.Processes = []gpu.Process{{PID: 7, MemoryMiB: mib}} },
		"whole GPU": func(r *gpu.Reading, mib float64) { r.MemoryMiB = mib },
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(time.Minute, 5*time.Second)
			g.read = func(poll int, _ time.Time, r *gpu.Reading) {
				r.CapacityMiB, r.UsableMiB = 12000, 10400
				set(r, []float64{10000, 10099, 10100, 500, 10100, 500}[poll])
			}
			rows, _ := g.run(t)
			wantOutline(t, rows, "0-0/1 start", "2-2/2", "5-3/3 stop")
		})
	}
}

func TestWhatCannotBeReadIsToldOnlyIfTheUserCountsOnIt(t *testing.T) {
	lacking := func(index int, missing ...gpu.Missing) gpu.Device {
		return scriptedGPU{gpu.Info{Index: index}, func(_ int, _ gpu.Request, r *gpu.Reading) { r.Missing = missing }}
	}
	fan := gpu.Missing{What: "fan_speed", Why: "not supported"}
	power := gpu.Missing{What: metric.Power.String(), Why: "not supported"}
	unasked := gpu.Missing{What: gpu.XidEvents, Why: "no permission"}
	buffer := gpu.Missing{What: gpu.BufferPrefix + metric.SamplePower, Why: "too old"}
	lost := scriptedGPU{gpu.Info{Index: 4}, func(_ int, _ gpu.Request, r *gpu.Reading) { r.Lost = errors.New("off the bus") }}

	g := newRig(time.Minute, 0)
	g.Metrics, _ = metric.Select([]string{"fan_speed"})
	g.Buffers = true
	g.Devices = []gpu.Device{lacking(0, fan, power), lacking(1, unasked), lacking(2, fan, power), lacking(3, buffer), lost}
	g.Standby = []gpu.Device{lacking(5, power)}
	want := []string{
		"GPU 0, 2: cannot read fan_speed, power_usage: not supported",
		"GPU 3: cannot read buffered_power_W: too old",
		"GPU 4: cannot read anything: off the bus",
	}
	if got := New(g.Config).Probe(); !slices.Equal(got, want) {
		t.Errorf("the messages are %q, want %q", got, want)
	}
}

func TestWhatGoesMissingLaterIsNotedAndTold(t *testing.T) {
	g := newRig(2*time.Second, 4*time.Second)
	g.read = func(poll int, _ time.Time, r *gpu.Reading) {
		if poll == 1 {
			r.Missing = []gpu.Missing{{What: gpu.ProcessList, Why: "timed out"}}
		}
	}
	rows, _ := g.run(t)
	wantColumn(t, rows, "event", "start", "unavailable", "stop")
	wantColumn(t, rows[1:2], "note", "unavailable: process_list (timed out)")
	g.wantWarnings(t, "GPU 0: cannot read process_list: timed out")
}

func TestLastNoteHasRoomAmongTooMany(t *testing.T) {
	var r remarks
	for i := range 2 * maxNotes {
		r.add("mark", strings.Repeat("x", i+1))
	}
	r.add("stop", "the end")
	if !slices.Equal(r.events, []string{"mark", "stop"}) {
		t.Errorf("the events are %q", r.events)
	}
	if len(r.notes) != maxNotes+1 || r.notes[maxNotes] != "the end" {
		t.Errorf("the notes are %q", r.notes)
	}
}

func TestHostsRateNeedsAStretchThatIsLongEnough(t *testing.T) {
	var r rate
	r.current.add(stretch{1, 100 * time.Millisecond})
	if got := r.take(); !math.IsNaN(got) {
		t.Errorf("a tenth of a second gives the rate %v", got)
	}
	r.current.add(stretch{2, 150 * time.Millisecond})
	if got := r.take(); got != 12 {
		t.Errorf("together with the stretch before, the rate is %v, want 12", got)
	}
	r.current.add(stretch{4, 2 * time.Second})
	if got := r.take(); got != 2 {
		t.Errorf("a long stretch gives %v, want 2", got)
	}
}

func TestRowRepeatsTheHostsCellsOnlyWhileTheyAreFresh(t *testing.T) {
	var h hostSpan
	for _, mib := range []float64{30, 20} {
		h.add(hostLook{levels: metric.Values{metric.HostMemory.Name: mib}, at: epoch})
	}
	for _, age := range []time.Duration{0, 3 * time.Second} {
		if got := h.take(epoch.Add(age))[metric.HostMemory.Name]; got != 30 {
			t.Errorf("after %v the row has %v MiB, want 30", age, got)
		}
	}
	if got := h.take(epoch.Add(4 * time.Second)); got != nil {
		t.Errorf("after 4 s the row has %v", got)
	}
}

func TestGPUsThatTurnUpAreRecordedOrWatched(t *testing.T) {
	usedFrom := func(uuid string, first int) gpu.Device {
		return scriptedGPU{gpu.Info{UUID: uuid}, func(second int, _ gpu.Request, r *gpu.Reading) {
			if second >= first {
				r.Processes = append(r.Processes, gpu.Process{PID: 7})
			}
		}}
	}
	g := newRig(time.Minute, 4*time.Second)
	g.Devices = nil
	g.Arrivals = func() (devices, standby []gpu.Device) {
		if g.clock.elapsed != time.Second {
			return nil, nil
		}
		return []gpu.Device{usedFrom("recorded", 99)}, []gpu.Device{usedFrom("watched", 3)}
	}
	rows, _ := g.run(t)
	wantOutline(t, rows, "1-0/1 start", "3-0/1 start", "4-3/3 stop", "4-1/1 stop")
	wantColumn(t, rows, "gpu_uuid", "recorded", "watched", "recorded", "watched")
}

func TestModulesCounterIsInTheRowsOfOneGPUAndOnlyOfWholeModules(t *testing.T) {
	for serials, want := range map[string][]string{
		"a a b b": {"5000", "", "5000", ""},
		"a a b":   {"", "", ""},
	} {
		g := newRig(time.Minute, time.Second)
		g.Devices = nil
		for i, serial := range strings.Fields(serials) {
			info := gpu.Info{Index: i, UUID: fmt.Sprint("GPU-", i), Name: "NVIDIA GB300", Serial: serial}
			g.Devices = append(g.Devices, scriptedGPU{info, func(_ int, _ gpu.Request, r *gpu.Reading) { r.ModuleEnergyJ = 5000 }})
		}
		rows, _ := g.run(t)
		wantColumn(t, rows[:len(want)], "module_energy_counter_J", want...)
	}
}
