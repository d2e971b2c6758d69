package work

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"gputrack/internal/csvlog"
)

func TestParse(t *testing.T) {
	for line, want := range map[string]csvlog.Work{
		"1200 steps":                   {Done: 1200, Unit: "steps"},
		"     0.25E-03 ns     ":        {Done: 0.00025, Unit: "ns"},
		"3.e9\tgrid  points":           {Done: 3e9, Unit: "grid points"},
		"0 µs":                         {Done: 0, Unit: "µs"},
		"1200":                         {},
		"steps 1200":                   {},
		"12 34":                        {},
		"-1 steps":                     {},
		"nan steps":                    {},
		"inf steps":                    {},
		"1e999 steps":                  {},
		"0x10 steps":                   {},
		"1,200 steps":                  {},
		"1 =cmd()":                     {},
		"1 a\x1b[m":                    {},
		"1 " + strings.Repeat("x", 41): {},
	} {
		if got, err := Parse(line); got != want || (err == nil) != want.Known() {
			t.Errorf("%q gives %v, %v", line, got, err)
		}
	}
}

func TestBadPatternsAreRefused(t *testing.T) {
	for pattern, want := range map[string]string{
		`step (`:                     "missing closing",
		`step (\d+)`:                 "named after its unit",
		`(?P<steps>\d+) (?P<ns>\d+)`: "steps and ns",
		`(?P<1>\d+)`:                 "begin with a letter",
	} {
		if _, err := Compile(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", pattern, err)
		}
	}
}

func TestWhichReportsGetRows(t *testing.T) {
	// A script has reports that come a tenth of a second apart, "pause" for two seconds, and "mark". The last row is the stop's.
	for name, c := range map[string]struct {
		script, rows string
		skipped      int
	}{
		"a rising total":         {"0 1 2 3", "0 3", 0},
		"ranks in step":          {"1 1 2 2 3 3", "1 3", 0},
		"a rank that lags":       {"1 2 1 3 2 4 3 4 pause 5", "1 5", 0},
		"a restart":              {"10 20 30 5 6 pause 7", "10 30 5 7", 0},
		"a restart at the end":   {"10 30 5 6", "10 30 5 6", 0},
		"ranks that restart":     {"8 8 9 0 9 0 1 1 pause 2", "8 9 0 2", 0},
		"a restart that passes":  {"1 3 1 pause 4", "1 3 1 4", 0},
		"a loop that is short":   {"0 5 9 0 5 9", "0 9", 1},
		"a slow rank that lags":  {"0 pause 1 0 pause 2 1 pause 3 2 pause 3", "0 3", 0},
		"tasks of two reports":   {"0 pause 10 0 pause 15 0 pause 20", "0 10 0 15 0 20", 0},
		"a count for each phase": {"0 pause 9 mark 0 pause 12 mark 0 pause 5", "0 9 mark 0 12 mark 0 5", 0},
		"a lag across marks":     {"0 pause 1 pause 2 0 mark pause 3 mark 1 pause 4 2", "0 2 mark mark 4", 0},
		"two units in turn":      {"1 100:tokens 2 200:tokens", "1 2", 2},
		"a new unit":             {"1 2 pause 7:frames 9:frames", "1 2 7:frames 9:frames", 0},
	} {
		var latest csvlog.Work
		var rows []string
		counter := count{publish: func(report csvlog.Work) { latest = report }}
		counter.endRow = func() {
			if latest.Known() {
				rows = append(rows, strings.TrimSuffix(fmt.Sprint(latest.Done, ":", latest.Unit), ":steps"))
			}
			latest = csvlog.Work{}
		}
		now, skipped := time.Unix(1e9, 0), 0
		for word := range strings.FieldsSeq(c.script) {
			if word == "pause" {
				now = now.Add(2 * time.Second)
				continue
			}
			if word == "mark" {
				counter.endPhase()
				counter.endRow()
				rows = append(rows, word)
				continue
			}
			if !strings.Contains(word, ":") {
				word += ":steps"
			}
			report, _ := Parse(strings.Replace(word, ":", " ", 1))
			now = now.Add(100 * time.Millisecond)
			report.At = now
			if counter.add(report) != nil {
				skipped++
			}
		}
		counter.settle()
		counter.endRow()
		if got := strings.Join(rows, " "); got != c.rows || skipped != c.skipped {
			t.Errorf("%s: the rows have %s, and %d are skipped; want %s and %d", name, got, skipped, c.rows, c.skipped)
		}
	}
}

// loggedWork is the sum of the rises in the reports that a count publishes.
func loggedWork(reports []csvlog.Work) (done float64) {
	last := math.Inf(1)
	counter := count{endRow: func() {}, publish: func(report csvlog.Work) {
		done += max(0, report.Done-last)
		last = report.Done
	}}
	slices.SortStableFunc(reports, func(a, b csvlog.Work) int { return a.At.Compare(b.At) })
	for _, report := range reports {
		counter.add(report)
	}
	counter.settle()
	return done
}

func TestRanksOutOfStepCountOnce(t *testing.T) {
	const steps = 200
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		pause := []float64{0.05, 0.4, 1, 3, 10}[random.IntN(5)]
		lag := []float64{0.5, 1.5, 4, 30}[random.IntN(4)]
		ranks, epochs := 1+random.IntN(8), 1+random.IntN(3)
		if lag > pause*steps/4 {
			continue
		}
		var reports []csvlog.Work
		for range ranks {
			behind := lag * random.Float64()
			for step := range epochs * (steps + 1) {
				seconds := behind + pause*(float64(step)+0.3*random.Float64())
				at := time.Unix(1e9, int64(seconds*1e9))
				reports = append(reports, csvlog.Work{Done: float64(step % (steps + 1)), Unit: "steps", At: at})
			}
		}
		if got := loggedWork(reports); got != float64(epochs*steps) {
			t.Errorf("seed %d: %d ranks within %v s, which report every %v s, did %v steps; want %d",
				seed, ranks, lag, pause, got, epochs*steps)
		}
	}
}

// program writes a file that an Output follows.
type program struct {
	*testing.T
	path     string
	feed     *Feed
	output   *Output
	warnings []string
}

func newProgram(t *testing.T, expression string) *program {
	pattern, err := Compile(expression)
	if err != nil {
		t.Fatal(err)
	}
	p := &program{T: t, path: filepath.Join(t.TempDir(), "run.log")}
	p.feed = NewFeed(func() {}, func(message string) { p.warnings = append(p.warnings, message) })
	p.output = p.feed.Output(p.path, pattern, 0)
	return p
}

func (p *program) write(mode int, text string) {
	f, err := os.OpenFile(p.path, os.O_WRONLY|os.O_CREATE|mode, 0o600)
	if err != nil {
		p.Fatal(err)
	}
	defer f.Close()
	f.WriteString(text)
}

// wantAfter writes the text, and checks the total that the next row would get.
func (p *program) wantAfter(mode int, text, want string) {
	p.Helper()
	p.write(mode, text)
	p.output.Look()
	p.feed.Finish()
	got := ""
	if report := p.feed.Take(time.Now()); report.Known() {
		got = fmt.Sprint(report.Done)
	}
	if got != want {
		p.Errorf("after %q the total is %q, want %q", text, got, want)
	}
}

func TestOutputIsFollowedThroughItsChanges(t *testing.T) {
	p := newProgram(t, `step (?P<steps>\S+)`)
	p.wantAfter(os.O_APPEND, "step 900 of an earlier run\n", "")
	p.wantAfter(os.O_APPEND, "step 1\nnoise\nstep 2", "1")
	p.wantAfter(os.O_APPEND, "0\r\n", "20")
	p.wantAfter(os.O_TRUNC, "step 3\n", "3")
	p.wantAfter(os.O_TRUNC, "step 4\nand so much more that the file is longer than it was\n", "4")
	os.Rename(p.path, p.path+".old")
	p.wantAfter(os.O_APPEND, "step 5\n", "5")
	p.wantAfter(os.O_APPEND, "step one\nstep two\n", "")
	if losses := p.feed.Losses(); len(p.warnings) != 1 || !slices.Equal(losses, []string{"skipped 2 reports of work in all"}) {
		t.Errorf("the warnings are %q, and at the end %q", p.warnings, losses)
	}
}

func TestACountBeginsAtTheLastLineOfBufferedOutput(t *testing.T) {
	p := newProgram(t, `step (?P<steps>\d+)`)
	p.output.Look()
	p.write(os.O_APPEND, "step 1\nstep 2\nstep 3\n")
	p.output.Look()
	if first := p.feed.Take(time.Now()); first.Done != 3 {
		t.Errorf("the first report is %v, want 3", first.Done)
	}
}

func TestBarCountsWhenItIsDrawnAndOnlyOnce(t *testing.T) {
	p := newProgram(t, `at (?P<steps>\d+)`)
	p.output.Look()
	p.wantAfter(os.O_APPEND, "\rat 1/99", "1")
	p.wantAfter(os.O_APPEND, "\rat 2", "") // The number may go on.
	p.wantAfter(os.O_APPEND, "0/99", "20")
	p.wantAfter(os.O_APPEND, "\n", "")
}

func TestSilenceIsExplained(t *testing.T) {
	p := newProgram(t, `step (?P<steps>\d+)`)
	wantLoss := func(want string) {
		t.Helper()
		p.output.Look()
		if losses := p.feed.Losses(); len(losses) != 1 || !strings.Contains(losses[0], want) {
			t.Errorf("the losses are %q, want %q", losses, want)
		}
	}
	wantLoss("no such file")
	os.Mkdir(p.path, 0o700)
	wantLoss("is not a plain file")
	os.Remove(p.path)
	p.write(os.O_APPEND, "Step 1\n")
	wantLoss("no line that was added")
}

// The lines are made up in the layout of each program.
func TestManualsPatterns(t *testing.T) {
	page, err := os.ReadFile("../../../docs/work.md")
	if err != nil {
		t.Fatal(err)
	}
	for heading, output := range map[string]string{
		"GROMACS": "   Step   Time\n     700     1.40000\n    1.25000e+03   2.50000e+03\n",
		"LAMMPS":  "  Step  Temp  Press \n   700   0.5   -1.5e-05  \n  1 by 1 by 1 grid\n",
		"tqdm":    "\rEpoch 2:  70%|███  | 700/1000 [00:07<00:03, 99it/s]\rLoading:  10%|█  | 1/10 [00:00<00:01]",
	} {
		_, section, _ := strings.Cut(string(page), "### "+heading+"\n")
		p := newProgram(t, regexp.MustCompile(`--work-pattern '(.*?)'`).FindStringSubmatch(section)[1])
		p.output.Look()
		p.wantAfter(os.O_APPEND, output, "700")
	}
}
