package record

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"gputrack/internal/tracker/gpu"
	"gputrack/internal/tracker/host"
)

// delayAnswer has the GPU answer the poll of one second only during that of a later one.
func (g *rig) delayAnswer(asked, answered time.Duration) {
	release := make(chan struct{})
	g.read = func(_ int, at time.Time, _ *gpu.Reading) {
		if at.Sub(epoch) == asked {
			<-release
		}
	}
	g.beforePoll = func(r *Recorder, elapsed time.Duration) {
		r.workers.inline = elapsed != asked
		if elapsed == answered {
			close(release)
			<-r.series[0].worker.call.Done()
		}
	}
}

func TestSlowAnswerCountsAndRowAndMarkWaitForIt(t *testing.T) {
	t.Parallel()
	g := newRig(time.Minute, 6*time.Second)
	g.clock.Marks = []TimedMark{{2500 * time.Millisecond, Mark{Event: "signal", Note: "received"}}}
	g.delayAnswer(2*time.Second, 3*time.Second)
	rows, _ := g.run(t)
	wantOutline(t, rows, "0-0/1 start", "4-4/3 signal", "6-2/2 stop")
	wantColumn(t, rows[1:2], "note", "received")
}

func TestGPUThatHangsIsLostAndItsOldAnswerIsNotUsed(t *testing.T) {
	t.Parallel()
	g := newRig(time.Minute, 10*time.Second)
	g.delayAnswer(2*time.Second, 7*time.Second)
	rows, _ := g.run(t)
	wantOutline(t, rows, "0-0/1 start", "1-1/1", "5-0/0 gpu_lost", "8-0/1 gpu_back", "10-2/2 stop")
	wantColumn(t, rows[2:3], "note", "GPU lost: a call to the driver has not returned for 3s")
}

func TestEachNewPeakOfHostMemoryGetsARow(t *testing.T) {
	g := newRig(time.Minute, 4*time.Second)
	g.read = idle
	// A virtual run reads the host only for its rows.
	g.beforePoll = func(r *Recorder, _ time.Duration) { r.virtual = false }
	g.ReadHost = func(at time.Time) host.Reading {
		gib := min(1+at.Sub(epoch).Seconds(), 3)
		return host.Reading{MemoryBytes: gib * (1 << 30), LimitBytes: 64 << 30}
	}
	rows, _ := g.run(t)
	wantOutline(t, rows, "0-0/1 start", "1-1/1", "2-1/1", "4-2/2 stop")
	wantColumn(t, rows, "host_memory_MiB", "1024", "2048", "3072", "3072")
}

// gatedCall runs once its gate is closed, and notes what it is told.
type gatedCall struct {
	gate   chan struct{}
	events []string
}

func (c *gatedCall) Begin() bool       { return true }
func (c *gatedCall) Run()              { <-c.gate }
func (c *gatedCall) Stalled()          { c.events = append(c.events, "stalled") }
func (c *gatedCall) Collect(late bool) { c.events = append(c.events, fmt.Sprint("late=", late)) }

func TestPollerWaitsOnceForACallAndTellsThatItIsLate(t *testing.T) {
	call := &gatedCall{gate: make(chan struct{})}
	p := NewPoller(func(message string) { t.Error(message) })
	p.Add(call)
	p.Poll(time.Millisecond)
	start := time.Now()
	p.Poll(time.Minute)
	if time.Since(start) >= time.Minute {
		t.Error("the second poll waits for it again")
	}
	close(call.gate)
	<-p.calls[0].worker.call.Done()
	p.Poll(time.Minute)
	if got, want := strings.Join(call.events, " "), "stalled late=true late=false"; got != want {
		t.Errorf("the call is told %q, want %q", got, want)
	}
}
