package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"gputrack/internal/csvlog"
	"gputrack/internal/tracker/work"
)

// reports returns the total and unit of each row that has them.
func (t table) reports() (found []string) {
	for _, r := range t {
		if r["work_unit"] != "" {
			found = append(found, fmt.Sprint(r.number("work_done"), " ", r["work_unit"]))
		}
	}
	return found
}

func (n *node) wantReports(rows table, want ...string) {
	n.Helper()
	if got := rows.reports(); !slices.Equal(got, want) {
		n.Errorf("the rows report %q, want %q", got, want)
	}
}

// rareRows leave only the rows that something asks for.
var rareRows = []string{"-i", "1000d", "--poll", "100d"}

func TestReportsOfWorkAddRowsOnlyAtTheEndsOfACount(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	tracker, stdin := n.wrap(`
		{ echo banana; echo 5; seq -f '%.0f steps' 1000 6000; } >>"$GPUTRACK_WORK"
		tracker --work '40 steps'
		read line
		echo 0.00005e6 steps >>"$GPUTRACK_WORK"`, rareRows...)
	n.awaitRows(1, "work_done=40")
	io.WriteString(stdin, "go on\n")
	tracker.wantExit(0)

	rows := n.log()
	n.wantReports(rows, "1000 steps", "6000 steps", "40 steps", "50 steps")
	n.wantCount(rows, 5)
	n.wantAll(rows.where("work_done=50"), "event~stop", "note~skipped 2 reports")
	if age := rows.where("work_done=40")[0].number("work_age_s"); !(age >= 1) {
		t.Errorf("the lower total was held back for a second, but its age is %v", age)
	}
	tracker.wantSaid(1, "is not a number and a unit")
	tracker.wantSaid(1, "skipped 2 reports")
}

func TestWorkReachesATrackerThatWrapsNothing(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	tracker := n.record()
	n.awaitRows(1, "event=start")
	n.tracker("--work", "0.0004 ns", "--mark", "solve").wantExit(0)
	n.awaitRows(1, "work_done=0.0004", "work_unit=ns")
	n.awaitRows(2, "phase=solve")
	tracker.stop()
	n.wantReports(n.log(), "0.0004 ns")
}

func TestReportingNeverFailsAScript(t *testing.T) {
	n := newNode(t)
	for report, message := range map[string]string{" steps": "is not a number and a unit", "1 step": "no tracker of yours"} {
		sender := n.tracker("--work", report)
		sender.wantExit(0)
		sender.wantSaid(1, message)
		n.tracker("--strict", "--work", report).wantExit(1)
	}
}

func TestWorkIsReadFromAProgramsOutput(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	flags := append([]string{"--work-from", "out/run.log", "--work-pattern", `step (?P<steps>\d+)`}, rareRows...)
	tracker, stdin := n.wrap(`
		mkdir out; printf '\rstep 10 of 99' >out/run.log; read line
		printf '\rstep 30 of 99\nstep 2\n' >>out/run.log; read line
		echo step 8 >new; mv new out/run.log`, flags...)
	for _, total := range []string{"10", "2"} {
		n.awaitRows(1, "work_done="+total)
		io.WriteString(stdin, "go on\n")
	}
	tracker.wantExit(0)
	n.wantReports(n.log(), "10 steps", "30 steps", "2 steps", "8 steps")
	tracker.wantSaid(0, "never matched")
}

func TestPatternThatNeverMatchedIsSaidAtTheEnd(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	n.must(os.WriteFile(n.path("run.log"), []byte("step 1 of an earlier run\n"), 0o666))
	tracker, _ := n.wrap("echo Step 2 >>run.log", "-q", "--work-from", "run.log", "--work-pattern", `step (?P<steps>\d+)`)
	tracker.wantExit(0)
	tracker.wantSaid(1, "--work-pattern never matched")
	rows := n.log()
	n.wantReports(rows)
	n.wantCount(rows, 1, "note~never matched")
}

func TestMarkOfEveryRankBeginsOnePhase(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	tracker, stdin := n.wrap(`mark() { echo $1 >>"$GPUTRACK_MARKS"; }
		mark solve; read line; for rank in 1 2 3; do mark solve; sleep 0.05; done; mark write; read line; mark write`, rareRows...)
	for marks := 1; marks <= 2; marks++ {
		n.awaitRows(marks, "event=mark")
		io.WriteString(stdin, "go on\n")
	}
	tracker.wantExit(0)
	rows := n.log().where("event=mark")
	n.wantCount(rows, 2)
	n.wantDistinct(rows, "note", "phase solve begins", "phase write begins")
}

func TestLongTextDoesNotMakeRowsUnreadable(t *testing.T) {
	n := newNode(t)
	long := strings.Repeat("\"\x01", 60_000)
	n.env = []string{"SLURM_JOB_ID=7", "SLURM_JOB_NAME=" + long, "SLURMD_NODENAME=" + long}
	n.tracker("--simulate", "-d", "2m", "-g", "0", "-o", "log.csv").wantExit(0)
	reader := n.command(builtReader(t), "--no-plots", "log.csv").start()
	reader.wantExit(0)
	reader.wantSaid(0, "limit")
	n.tracker("--label", strings.Repeat("x", csvlog.MaxNameBytes+1)).wantExit(2)
}

func TestManualsWorkSnippet(t *testing.T) {
	need(t, "python3")
	n := newNode(t)
	n.play("gpu")
	n.env = []string{"HOME=" + os.Getenv("HOME")} // for a python3 that is a version manager's shim
	_, snippet, _ := strings.Cut(readText(t, "docs/work.md"), "```python\n")
	snippet, _, _ = strings.Cut(snippet, "```")
	n.must(os.WriteFile(n.path("train.py"), []byte(snippet+"for step in range(1000): report(step, 'steps')\n"), 0o666))
	n.command("python3", "train.py").start().wantExit(0)
	tracker, _ := n.wrap("python3 train.py", rareRows...)
	tracker.wantExit(0)
	n.wantReports(n.log(), "0 steps", "999 steps")
}

func TestRecordingEndsOnlyAfterTheLastLookAtTheProgramsFiles(t *testing.T) {
	r := &recording{stopper: new(stopper), workFeed: work.NewFeed(nil, nil)}
	r.stopper.Context, r.stopper.stop = context.WithCancelCause(context.Background())
	finishLook := make(chan struct{})
	r.lastLooks = []func(){func() { <-finishLook }}
	ctx := r.afterLastLooks()

	cause := errors.New("the command has ended")
	start := time.Now()
	r.stopper.stop(cause)
	// On a busy machine the look may rightly have been given up by now.
	if ctx.Err() != nil && time.Since(start) < lookTimeout {
		t.Error("it ends during the look")
	}
	close(finishLook)
	<-ctx.Done()
	if got := context.Cause(ctx); !errors.Is(got, cause) {
		t.Errorf("the cause is %v", got)
	}
}
