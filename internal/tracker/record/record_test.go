package record

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"gputrack/internal/csvlog"
	"gputrack/internal/metric"
	"gputrack/internal/testlog/seeded"
	"gputrack/internal/tracker/gpu"
	"gputrack/internal/tracker/proc"
)

var epoch = time.Unix(1_800_000_000, 0)

// rig is a Recorder with one scripted GPU, a virtual clock and a log in memory.
type rig struct {
	Config
	clock    VirtualClock
	read     func(poll int, at time.Time, r *gpu.Reading)
	polls    int
	log      bytes.Buffer
	full     bool
	warnings []string

	companions [netLog + 1]bytes.Buffer // These have the rows of the other streams.
	rotations  []time.Duration          // They are counted from the epoch.

	// beforePoll may be nil. It takes the place of TakeWork, which is called before the devices are asked.
	beforePoll func(r *Recorder, elapsed time.Duration)
}

func newRig(interval, duration time.Duration) *rig {
	g := &rig{clock: VirtualClock{Start: epoch}}
	g.Config = Config{
		Interval: interval, Poll: time.Second, Duration: duration, Clock: &g.clock, Devices: []gpu.Device{g},
		Select: func(pid int) (*proc.Process, bool) { return &proc.Process{ID: proc.ID{PID: pid}}, true },
		Warn:   func(message string) { g.warnings = append(g.warnings, message) },
	}
	g.Metrics, _ = metric.Select(nil)
	return g
}

func (g *rig) Info() gpu.Info { return gpu.Info{UUID: "GPU-1"} }

func (g *rig) Read(req gpu.Request, r *gpu.Reading) {
	r.ProcessesKnown, r.PowerW = true, 100
	g.read(g.polls, req.At, r)
	g.polls++
}

func (g *rig) Full(int) bool       { return g.full }
func (g *rig) Rotate(at time.Time) { g.rotations = append(g.rotations, at.Sub(epoch)) }
func (g *rig) Flush() error        { return nil }
func (g *rig) Throttle() error     { return nil }

func (g *rig) Append(stream int, rows []byte) {
	if stream == mainLog {
		g.log.Write(rows)
	} else {
		g.companions[stream].Write(rows)
	}
}

type row map[string]string

func (r row) number(column string) float64 {
	if x, err := strconv.ParseFloat(r[column], 64); err == nil {
		return x
	}
	return math.NaN()
}

func (g *rig) run(t rapid.TB) (rows []row, totals Totals) {
	r := New(g.Config)
	if g.beforePoll != nil {
		r.TakeWork = func(at time.Time) csvlog.Work {
			g.beforePoll(r, at.Sub(epoch))
			return csvlog.Work{}
		}
	}
	g.log.WriteString(r.Streams()[mainLog].Header)
	totals, err := r.Run(context.Background(), g, func() {})
	if err != nil {
		t.Fatal(err)
	}
	return parseRows(t, g.log.String()), totals
}

func parseRows(t rapid.TB, text string) (rows []row) {
	lines, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, cells := range lines[1:] {
		rows = append(rows, row{})
		for i, column := range lines[0] {
			rows[len(rows)-1][column] = strings.TrimSuffix(cells[i], ".0")
		}
	}
	return rows
}

// wantColumn compares the cells of a column, from the first row to the last.
func wantColumn(t *testing.T, rows []row, column string, want ...string) {
	t.Helper()
	var got []string
	for _, r := range rows {
		cell, exists := r[column]
		if !exists {
			t.Fatalf("there is no column %s", column)
		}
		got = append(got, cell)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s is %q, want %q", column, got, want)
	}
}

func (g *rig) wantWarnings(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(g.warnings, want) {
		t.Errorf("the warnings are %q, want %q", g.warnings, want)
	}
}

// scriptedGPU is a further device for a rig. It is told the seconds since the epoch.
type scriptedGPU struct {
	info gpu.Info
	read func(second int, req gpu.Request, r *gpu.Reading)
}

func (s scriptedGPU) Info() gpu.Info { return s.info }

func (s scriptedGPU) Read(req gpu.Request, r *gpu.Reading) {
	r.ProcessesKnown = true
	r.PowerW = 100
	s.read(int(req.At.Sub(epoch).Seconds()), req, r)
}

func idle(int, time.Time, *gpu.Reading) {}

// wantOutline compares each row's "end-length/polls event", in seconds from the epoch.
func wantOutline(t *testing.T, rows []row, want ...string) {
	t.Helper()
	var got []string
	for _, r := range rows {
		end := math.Round((r.number("unix_time_s")-float64(epoch.Unix()))*1e6) / 1e6
		got = append(got, strings.TrimSpace(fmt.Sprintf("%v-%s/%s %s", end, r["span_s"], r["polls"], r["event"])))
	}
	if !slices.Equal(got, want) {
		t.Errorf("rows are\n%q, want\n%q", got, want)
	}
}

func TestRowsSumUpExactlyTheirPolls(t *testing.T) {
	type sample struct{ power, first, second float64 } // memory below 0 is an absent process
	value := rapid.OneOf(rapid.Float64Range(0, 80000), rapid.Just(math.NaN()), rapid.Just(-1.0))
	stretch := rapid.Custom(func(t *rapid.T) []sample {
		base := sample{math.Abs(value.Draw(t, "power")), value.Draw(t, "first"), value.Draw(t, "second")}
		var polls []sample
		for _, k := range rapid.SliceOfN(rapid.Float64Range(1, 2), 1, 9).Draw(t, "factors") {
			polls = append(polls, sample{base.power * k, base.first * k, base.second / k})
		}
		return polls
	})
	seeded.Check(t, func(t *rapid.T) {
		polls := slices.Concat(rapid.SliceOfN(stretch, 2, 8).Draw(t, "stretches")...)
		g := newRig(time.Duration(rapid.IntRange(1, 20).Draw(t, "interval"))*time.Second, time.Duration(len(polls)-1)*time.Second)
		g.read = func(i int, _ time.Time, r *gpu.Reading) {
			r.PowerW = polls[i].power
			for pid, mib := range []float64{polls[i].first, polls[i].second} {
				if !(mib < 0) {
					r.Processes = append(r.Processes, gpu.Process{PID: pid + 1, MemoryMiB: mib})
				}
			}
		}
		rows, _ := g.run(t)
		want := func(r row, column string, x float64) {
			if got := r.number(column); math.IsNaN(got) != math.IsNaN(x) || math.Abs(got-x) > 0.00051 {
				t.Fatalf("%s is %q, want %v, in %v", column, r[column], x, r)
			}
		}
		var covered []sample
		next := 0
		for i, r := range rows {
			if i == 0 || r["unix_time_s"] != rows[i-1]["unix_time_s"] {
				covered = polls[next : next+int(r.number("polls"))]
				want(r, "span_s", float64(min(len(covered), next*len(covered))))
				next += len(covered)
				want(r, "unix_time_s", float64(epoch.Unix())+float64(next-1))
			}
			var power, tracked, own []float64
			for _, p := range covered {
				power = append(power, p.power)
				if inUse := !(p.first < 0 && p.second < 0); inUse != (r["pid"] != "") {
					t.Fatalf("a span is partly idle: %v", r)
				}
				tracked = append(tracked, max(p.first, 0)+max(p.second, 0))
				if mib := map[string]float64{"1": p.first, "2": p.second}[r["pid"]]; !(mib < 0) {
					own = append(own, mib)
				}
			}
			want(r, "power_mean_W", stat.Mean(power, nil))
			want(r, "power_std_W", stat.StdDev(power, nil))
			want(r, "power_min_W", floats.Min(power))
			want(r, "power_max_W", floats.Max(power))
			if r["pid"] != "" {
				want(r, "tracked_mean_MiB", stat.Mean(tracked, nil))
				want(r, "tracked_std_MiB", stat.StdDev(tracked, nil))
				want(r, "tracked_peak_MiB", floats.Max(tracked))
				want(r, "process_polls", float64(len(own)))
				want(r, "process_mean_MiB", stat.Mean(own, nil))
				want(r, "process_std_MiB", stat.StdDev(own, nil))
			}
		}
		if next != len(polls) {
			t.Fatalf("the rows cover %d of %d polls", next, len(polls))
		}
	})
}

func TestGridCutsEachIntervalEvenly(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		interval := time.Duration(rapid.Int64Range(1e4, 1e13).Draw(t, "interval")) * time.Microsecond
		poll := time.Duration(rapid.Int64Range(1e4, interval.Microseconds()).Draw(t, "poll")) * time.Microsecond
		now := time.UnixMicro(rapid.Int64Range(1e15, 4e15).Draw(t, "now"))
		g := newGrid(interval, poll)
		before, after := g.around(now)
		again, _ := g.around(after)
		skipsRow := g.rowBetween(now, after) && after.UnixMicro()%g.interval != 0
		if before.After(now) || !after.After(now) || after.Sub(before) > poll || !again.Equal(after) || skipsRow {
			t.Fatalf("around(%v) = %v, %v", now, before, after)
		}
	})
}

func TestRowsFallOnMultiplesOfTheIntervalAndOnMarks(t *testing.T) {
	g := newRig(10*time.Second, 25*time.Second)
	g.clock.Start = epoch.Add(3500 * time.Millisecond)
	g.clock.Marks = []TimedMark{{9 * time.Second, Mark{Phase: "solve", Event: "mark"}}}
	g.read = func(int, time.Time, *gpu.Reading) {}
	rows, _ := g.run(t)
	wantOutline(t, rows, "3.5-0/1 start", "10-6.5/7", "12.5-2.5/3 mark", "20-7.5/8", "28.5-8.5/9 stop")
	if rows[2]["phase"] != "" || rows[3]["phase"] != "solve" {
		t.Errorf("the phase changes from %q to %q", rows[2]["phase"], rows[3]["phase"])
	}
}

func TestBreaksInTimeAreInNoSpan(t *testing.T) {
	for name, c := range map[string]struct {
		step, pause time.Duration
		want        []string
	}{
		"clock steps forward": {step: time.Hour, want: []string{"3613-0/1 clock_step", "3620-7/7", "3630-10/10 stop"}},
		"clock steps back":    {step: -13 * time.Second, want: []string{"1e-06-0/1 clock_step", "10.000001-10/10", "17-6.999999/7 stop"}},
		"tracker is stopped":  {pause: 14500 * time.Millisecond, want: []string{"26.5-0/1 gap", "30-3.5/4 stop"}},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(10*time.Second, 30*time.Second)
			g.read = func(poll int, _ time.Time, _ *gpu.Reading) {
				if poll == 12 {
					g.clock.Start = g.clock.Start.Add(c.step)
					g.clock.elapsed += c.pause
				}
			}
			rows, _ := g.run(t)
			wantOutline(t, rows, append([]string{"0-0/1 start", "10-10/10", "12-2/2"}, c.want...)...)
		})
	}
}

func TestDroppedRowsAreCounted(t *testing.T) {
	g := newRig(time.Second, 8*time.Second)
	g.read = func(poll int, _ time.Time, _ *gpu.Reading) { g.full = poll >= 2 && poll <= 4 || poll >= 7 }
	rows, _ := g.run(t)
	wantOutline(t, rows, "0-0/1 start", "1-1/1", "5-1/1 rows_dropped", "6-1/1", "8-1/1 stop|rows_dropped")
	if !strings.HasPrefix(rows[2]["note"], "3 rows were dropped") || !slices.Contains(g.warnings, "4 rows were dropped in all") {
		t.Errorf("the note is %q and the warnings are %q", rows[2]["note"], g.warnings)
	}
}

func TestEachProcessIsLookedUpOnce(t *testing.T) {
	g := newRig(time.Minute, 9*time.Second)
	var lookups uint64
	g.Select = func(pid int) (*proc.Process, bool) {
		lookups++
		return &proc.Process{ID: proc.ID{PID: pid, Start: lookups}}, lookups == 1
	}
	// The PID is gone for one poll, and is then a stranger's.
	g.read = func(poll int, _ time.Time, r *gpu.Reading) {
		if poll != 5 {
			r.Processes = append(r.Processes, gpu.Process{PID: 7, MemoryMiB: float64(poll)})
		}
	}
	rows, totals := g.run(t)
	wantOutline(t, rows, "0-0/1 start", "4-4/4", "9-5/5 stop")
	if lookups != 2 || rows[2]["other_processes"] != "1" || totals.Devices[0].PeakMiB != 4 {
		t.Errorf("%d look-ups, the last row is %v, the totals are %v", lookups, rows[2], totals)
	}
}

func TestEnergyGoesOnAcrossAReset(t *testing.T) {
	g := newRig(10*time.Second, 30*time.Second)
	g.read = func(poll int, _ time.Time, r *gpu.Reading) {
		if joules, read := map[int]float64{0: 5000, 10: 6100, 20: 300, 30: 1500}[poll]; read {
			r.EnergyJ = joules
		}
	}
	rows, totals := g.run(t)
	wantOutline(t, rows, "0-0/1 start", "10-10/10", "20-10/10 energy_reset", "30-10/10 stop")
	if got, want := totals.Devices[0].Usage.Joules(), 1100.0+10*100+1200; got != want {
		t.Errorf("%v J, want %v", got, want)
	}
}

func TestEnergyDoubtsACounter(t *testing.T) {
	for name, c := range map[string]struct {
		read            func(poll int, r *gpu.Reading)
		module, refused float64
	}{
		"stands still":    {func(_ int, r *gpu.Reading) { r.EnergyJ = 5000 }, math.NaN(), 36e6},
		"covers a module": {func(poll int, r *gpu.Reading) { r.ModuleEnergyJ = 5000 + 500*float64(poll) }, 5, 0},
	} {
		g := newRig(12*time.Second, 36*time.Second)
		g.read = func(poll int, _ time.Time, r *gpu.Reading) { c.read(poll, r) }
		_, totals := g.run(t)
		if u := totals.Devices[0].Usage; fmt.Sprint(u.WattHours(), u.ModuleWattHours(), float64(u.Refused())) != fmt.Sprint(1, c.module, c.refused) {
			t.Errorf("a counter that %s gives %v Wh, %v for the module, and is refused for %v µs", name, u.WattHours(), u.ModuleWattHours(), u.Refused())
		}
	}
}

// Fast polls do not all ask for errors, so some of these runs end before the next one would.
func TestAnXidJustBeforeTheEndIsLogged(t *testing.T) {
	const poll = 50 * time.Millisecond
	for duration := poll; duration <= 5*poll; duration += poll {
		g := newRig(time.Minute, duration)
		g.Poll = poll
		g.read = func(int, time.Time, *gpu.Reading) {}
		g.Xids = func() []gpu.Xid {
			if _, elapsed := g.clock.Now(); elapsed < duration {
				return nil
			}
			return []gpu.Xid{{UUID: "GPU-1", Code: 79}}
		}
		rows, _ := g.run(t)
		if event := rows[len(rows)-1]["event"]; !strings.Contains(event, "xid:79") {
			t.Errorf("after %v, the last row has the events %q", duration, event)
		}
	}
}
