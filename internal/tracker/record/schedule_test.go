package record

import (
	"context"
	"testing"
	"time"
)

// jitteryClock oversleeps by the given time.
type jitteryClock struct {
	VirtualClock
	late time.Duration
}

func (c *jitteryClock) Sleep(ctx context.Context, d time.Duration) (Mark, bool) {
	return c.VirtualClock.Sleep(ctx, d+c.late)
}

func TestPollBearsItsTicksTimeUnlessItIsMuchTooLate(t *testing.T) {
	const ms = time.Millisecond
	for late, want := range map[time.Duration]time.Duration{
		-ms: 1000 * ms, 249 * ms: 1000 * ms, 250 * ms: 1250 * ms, 1100 * ms: 2000 * ms,
	} {
		s := schedule{clock: &jitteryClock{VirtualClock{Start: epoch}, late}, grid: newGrid(time.Minute, time.Second)}
		s.first()
		if got := s.next(context.Background()).at.Sub(epoch); got != want {
			t.Errorf("a poll that is %v late has the time %v, want %v", late, got, want)
		}
	}
}

func TestMarksOfOneInstantGetRowsOfDifferentTimes(t *testing.T) {
	g := newRig(time.Minute, 2*time.Second)
	g.clock.Marks = []TimedMark{{time.Second, Mark{Event: "a"}}, {time.Second, Mark{Event: "b"}}}
	g.read = idle
	rows, _ := g.run(t)
	wantOutline(t, rows, "0-0/1 start", "1-1/1 a", "1.000001-0.000001/1 b", "2-0.999999/1 stop")
}

func TestPauseOfMoreThanThreePollsAndASecondIsAGap(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct {
		poll, pause time.Duration
		isGap       bool
	}{
		{1000 * ms, 3000 * ms, false}, {1000 * ms, 4000 * ms, true},
		{100 * ms, 1000 * ms, false}, {100 * ms, 1100 * ms, true},
	} {
		g := newRig(time.Minute, 2*c.pause)
		g.Poll = c.poll
		g.beforePoll = func(_ *Recorder, elapsed time.Duration) {
			if elapsed == 0 {
				g.clock.elapsed += c.pause
			}
		}
		g.read = idle
		rows, _ := g.run(t)
		if (rows[1]["event"] == "gap") != c.isGap {
			t.Errorf("with a poll every %v, a pause of %v is a gap: %v", c.poll, c.pause, !c.isGap)
		}
	}
}
