package record

import (
	"math"
	"strings"
	"testing"
	"time"

	"gputrack/internal/metric"
	"gputrack/internal/tracker/gpu"
	"gputrack/internal/tracker/host"
)

func TestHostCellsAreOfEachRowsSpan(t *testing.T) {
	g := newRig(10*time.Second, 20100*time.Millisecond)
	g.read = func(int, time.Time, *gpu.Reading) {}
	nan := math.NaN()
	looks := []host.Reading{
		{CPUSeconds: 999, MemoryBytes: 1 << 20, CoresAllowed: 4},
		{CPUSeconds: 30, ReadBytes: 50 << 20, MemoryBytes: 8 << 20, CoresAllowed: 4},
		{CPUSeconds: 10, ReadBytes: nan, MemoryBytes: 2 << 20, CoresAllowed: 4, OOMKill: true, Unavailable: "bytes (hidden)"},
		{CPUSeconds: 0.1, ReadBytes: nan, MemoryBytes: nan, CoresAllowed: nan, Unavailable: "bytes (hidden)"},
	}
	g.ReadHost = func(time.Time) (r host.Reading) { r, looks = looks[0], looks[1:]; return r }
	rows, totals := g.run(t)
	wantOutline(t, rows, "0-0/1 start", "10-10/10", "20-10/10 oom_kill|unavailable", "20.1-0.1/1 stop")
	for column, want := range map[string][]float64{
		"cpu_cores_used": {nan, 3, 1, 1}, "read_MiB_per_s": {nan, 5, nan, nan}, "host_memory_MiB": {1, 8, 2, nan}, "cpu_cores_allowed": {4, 4, 4, nan},
	} {
		for i, r := range rows {
			if got := r.number(column); got != want[i] && !(math.IsNaN(got) && math.IsNaN(want[i])) {
				t.Errorf("row %d has %s %v, want %v", i, column, got, want[i])
			}
		}
	}
	if cores := totals.Host[metric.CPU.Name]; math.Abs(cores-40.1/20.1) > 1e-9 || totals.Host[metric.HostMemory.Name] != 8 {
		t.Errorf("the totals are %v", totals.Host)
	}
}

func TestPollsGoOnWhileTheHostDoesNotAnswer(t *testing.T) {
	g := newRig(20*time.Millisecond, 2*time.Second)
	g.Clock, g.Poll = SystemClock(nil), g.Interval
	g.read = func(int, time.Time, *gpu.Reading) {}
	stuck := make(chan struct{})
	defer close(stuck)
	g.ReadHost = func(time.Time) host.Reading { <-stuck; return host.Reading{} }
	rows, _ := g.run(t)
	if last := rows[len(rows)-1]; len(rows) < 5 || !strings.Contains(last["event"], "stop") || last["host_memory_MiB"] != "" {
		t.Errorf("%d rows, the last being %v", len(rows), last)
	}
	if note := rows[len(rows)-1]["note"]; !strings.Contains(note, "/proc did not answer") {
		t.Errorf("the last note is %q", note)
	}
}

// holdLook has the look of the tenth second wait until the channel is closed.
// The job uses three cores, and that look sees all that it has used up to seenUntil.
func (g *rig) holdLook(seenUntil time.Duration) (release chan struct{}) {
	const asked = 10 * time.Second
	release = make(chan struct{})
	var seen time.Duration
	g.read = idle
	g.ReadHost = func(at time.Time) host.Reading {
		before := seen
		seen = at.Sub(epoch)
		if seen == asked {
			<-release
			seen = seenUntil
		}
		return host.Reading{CPUSeconds: 3 * (seen - before).Seconds()}
	}
	g.beforePoll = func(r *Recorder, elapsed time.Duration) { r.workers.inline = elapsed != asked }
	return release
}

func TestLateLookCoversTheTimeUntilItEnded(t *testing.T) {
	t.Parallel()
	const late = 10200 * time.Millisecond
	g := newRig(10*time.Second, 20*time.Second)
	g.clock.Marks = []TimedMark{{late, Mark{Event: "signal"}}}
	release := g.holdLook(late)
	hold := g.beforePoll
	g.beforePoll = func(r *Recorder, elapsed time.Duration) {
		hold(r, elapsed)
		if elapsed == late {
			close(release) // The row before has waited longer than 200 ms for it.
			<-r.host.worker.call.Done()
		}
	}
	rows, _ := g.run(t)
	wantOutline(t, rows, "0-0/1 start", "10-10/10", "10.2-0.2/1 signal", "20-9.8/10 stop")
	wantColumn(t, rows, "cpu_cores_used", "", "", "3", "3")
}

func TestLastLookFollowsOneThatIsStillOut(t *testing.T) {
	t.Parallel()
	g := newRig(10*time.Second, 12*time.Second)
	release := g.holdLook(11 * time.Second)
	g.EndNotes = func() []string {
		close(release)
		return nil
	}
	rows, _ := g.run(t)
	wantColumn(t, rows, "cpu_cores_used", "", "", "3")
}

func TestRowWaitsForAHostThatIsSlowerThanTheGPUs(t *testing.T) {
	g := newRig(time.Hour, time.Millisecond)
	g.Clock = SystemClock(nil)
	g.read = func(int, time.Time, *gpu.Reading) {}
	g.ReadHost = func(time.Time) host.Reading {
		time.Sleep(promptTimeout + 10*time.Millisecond)
		return host.Reading{CoresAllowed: 4}
	}
	if rows, _ := g.run(t); rows[0].number("cpu_cores_allowed") != 4 {
		t.Errorf("the first row is %v", rows[0])
	}
}
