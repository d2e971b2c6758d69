package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"
)

// wrap runs a shell script under a tracker, and also returns its standard input.
func (n *node) wrap(script string, flags ...string) (*process, io.WriteCloser) {
	tracker := n.command("tracker", append(append([]string{"-o", "log.csv", "-i", "100ms"}, flags...), "--", "sh", "-c", script)...)
	stdin, err := tracker.StdinPipe()
	n.must(err)
	return tracker.start(), stdin
}

func TestCommandTreeIsTrackedWithItsOrphans(t *testing.T) {
	n := newNode(t)
	n.play("gpu power=360")
	tracker, stdin := n.wrap(`exec 3<&0; (cat <&3 & echo $! >orphan); echo up; echo solve >>"$GPUTRACK_MARKS"; cat >/dev/null; exit 7`)
	tracker.awaitOutput("up")
	orphan, _ := os.ReadFile(n.path("orphan"))
	n.play("gpu power=360\nproc pid=%d mib=9999\nproc mib=2048 pid=%s", n.sleeper("python"), orphan)
	n.awaitRows(2, "process_peak_MiB=2048", "phase=solve")

	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", tracker.Process.Pid))
	if err != nil || strings.Contains(string(maps), "libnvidia-ml") {
		t.Errorf("the process that waits for the command has loaded NVML (%v)", err)
	}
	stdin.Close()
	tracker.wantExit(7)
	rows := n.log()
	n.wantDistinct(rows, "process_peak_MiB", "", "2048")
	n.wantAll(rows[len(rows)-1:], "event~stop", "note~the command exited with status 7")
	for _, line := range []string{"recorded 1 GPU for ", "peak memory: 2048 MiB on GPU 0", "log: log.csv"} {
		tracker.wantSaid(1, line)
	}
	var wattHours float64
	_, energy, _ := strings.Cut(tracker.stderr.String(), "energy: ")
	fmt.Sscan(energy, &wattHours)
	n.wantNear("the energy in Wh", wattHours, (rows[len(rows)-1].number("energy_counter_J")-rows[0].number("energy_counter_J"))/3600, 0.001)
	if got := tracker.stdout.String(); got != "up\n" {
		t.Errorf("stdout is %q", got)
	}
}

func TestWorkersThatOutliveTheirLauncherAreRecorded(t *testing.T) {
	n := newWorkstation(t)
	n.write("launcher", "setsid ./sim a 1000 >/dev/null 2>&1 & exit 3")
	pipeline := n.run("sh", "{ "+inBackground+" ./launcher; echo status $?; } 2>&1 | cat")
	pipeline.wantExit(0)
	pipeline.awaitOutput("status 3")
	pipeline.awaitOutput("log: log.csv")
	n.awaitRows(len(n.soFar("log.csv"))+3, "process_peak_MiB=1000")
	n.finishSim("a", 1000)
	n.awaitRows(1, "event=stop|exit:3", "note~what it left running has ended")
	n.wantCount(n.log(), 1, "event=command_end|exit:3")
}

// As with srun, a daemon starts the task, and hands it the command's environment.
func TestStepThatTheCommandLaunchesIsTracked(t *testing.T) {
	n := newWorkstation(t)
	n.env = []string{"SLURM_JOB_ID=7"}
	n.run("sh", "SLURM_STEP_ID=0 ./sim other 68000")
	n.run("sh", `until [ -e request ]; do sleep 0.05; done; SLURM_STEP_ID=1 GPUTRACK_MARKS=$(cat request) ./sim a 1000; :`)
	tracker, stdin := n.wrap(`echo "$GPUTRACK_MARKS" >new; mv new request; cat`)
	n.awaitRows(1, "tracked_peak_MiB=1000", "other_processes=1")
	n.finishSim("a", 1000)
	stdin.Close()
	tracker.wantExit(0)
	n.awaitRows(1, "event~stop")
}

func TestPipesThatTheCommandClosesEnd(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"stdout":          "TRACKER sh -c 'exec >&-; exec sleep 600' | { cat; echo ended; }",
		"a further one":   "TRACKER sh -c 'exec 7>&-; exec sleep 600' 7>&1 >/dev/null | { cat; echo ended; }",
		"stdin, upstream": "{ yes; echo ended >&2; } | TRACKER sh -c 'exec <&-; exec sleep 600'",
	} {
		t.Run(name, func(t *testing.T) {
			n := newWorkstation(t)
			n.run("sh", strings.ReplaceAll(script, "TRACKER", inBackground)).awaitOutput("ended")
		})
	}
}

func TestSecondRunKeepsTheFirstLog(t *testing.T) {
	n := newWorkstation(t)
	first, _ := n.wrap("exit 1")
	first.wantExit(1)
	second, stdin := n.wrap("echo up; cat; exit 2")
	second.awaitOutput("up")
	third, _ := n.wrap("exit 3")
	third.wantExit(3)
	stdin.Close()
	second.wantExit(2)
	n.wantCount(n.log(), 1, "event=stop|exit:2")
	for tracker, event := range map[*process]string{second: "event=stop|exit:1", third: "event=stop|exit:3"} {
		name := regexp.MustCompile(`(?:kept as|recorded in) (log_\S+)`).FindStringSubmatch(tracker.stderr.String())
		if name == nil {
			t.Fatalf("no other file is named in: %s", &tracker.stderr)
		}
		n.wantCount(n.read(name[1]), 1, event)
		if ids := n.read(name[1], "log.csv").distinct("tracker_id"); len(ids) != 2 {
			t.Errorf("two trackers have the ids %q", ids)
		}
	}
}

func TestDeletedLogIsAFailure(t *testing.T) {
	n := newWorkstation(t)
	tracker := n.record()
	n.awaitRows(1)
	n.must(os.Remove(n.path("log.csv")))
	tracker.signal(syscall.SIGTERM)
	tracker.wantExit(1)
	tracker.wantSaid(1, "log.csv was deleted or replaced")
}

func TestDeletedLogLeavesTheCommandsStatus(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	tracker, _ := n.wrap("rm log.csv")
	tracker.wantExit(0)
	tracker.wantSaid(1, "log.csv has been deleted")
}

func TestLastMarkDoesNotNameTheNextCommand(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	n.command("sh", "-c", `export SLURM_JOB_ID=7; tracker -o first.csv -- sh -c 'echo output >>"$GPUTRACK_MARKS"'; tracker -o log.csv -- true`).start().wantExit(0)
	n.wantDistinct(n.log(), "phase", "")
}

// Slurm can signal all processes of a job, the recorder too.
func TestRecordingOutlastsACancellation(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	tracker, stdin := n.wrap("trap '' TERM; echo up; cat", "-i", "3650d")
	tracker.awaitOutput("up")
	tracker.signalEach(syscall.SIGTERM, commandLineHas(""))
	n.awaitRows(1, "event~signal")
	stdin.Close()
	tracker.wantExit(0)
	n.wantCount(n.log(), 1, "event~stop", "note~exited with status 0")
}

func TestCommandOutlivesACrashOfNVML(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	tracker, stdin := n.wrap(`echo up; read line; echo late >>"$GPUTRACK_MARKS" && echo "$line"`)
	tracker.awaitOutput("up")
	n.play("gpu\nfail call=Power code=CRASH")
	tracker.awaitOutput("the command runs on without it")
	io.WriteString(stdin, "finished\n")
	tracker.wantExit(0)
	tracker.awaitOutput("finished")
	tracker.wantSaid(1, "from the recorder: SIGSEGV")
	tracker.wantSaid(0, "goroutine ")
	n.wantCount(n.log(), 1, "event~start")
}

func TestARecorderThatDiesAtItsStartIsExplained(t *testing.T) {
	// Only the recorder has the variable that names its supervisor.
	isRecorder := func(p procfs.Proc) bool {
		variables, _ := p.Environ()
		return slices.ContainsFunc(variables, func(v string) bool { return strings.HasPrefix(v, "GPUTRACK_SUPERVISOR=") })
	}
	t.Run("by a signal", func(t *testing.T) {
		n := newNode(t)
		n.play("node init=HANG")
		// Under --strict the command waits for the recorder however long that takes.
		tracker, _ := n.wrap("true", "--strict")
		n.await("the recorder", func() bool { return len(tracker.signalEach(syscall.SIGKILL, isRecorder)) > 0 })
		tracker.wantExit(1)
		tracker.wantSaid(1, "the recorder was ended by SIGKILL before it had recorded anything")
	})
	t.Run("by a fault in the driver", func(t *testing.T) {
		n := newNode(t)
		n.play("gpu\nfail call=GetUUID code=CRASH")
		tracker, _ := n.wrap("true", "--strict")
		tracker.wantExit(1)
		tracker.wantSaid(1, "the recorder exited with status 2 before it had recorded anything")
	})
	t.Run("behind a stand-in", func(t *testing.T) {
		n := newNode(t)
		n.play("node init=HANG")
		script := n.command("sh", "-c", "tracker -o log.csv 2>said & wait $!").start()
		n.await("the recorder", func() bool { return len(script.signalEach(syscall.SIGKILL, isRecorder)) > 0 })
		script.wantExit(128 + int(syscall.SIGKILL))
		if said, _ := os.ReadFile(n.path("said")); !strings.Contains(string(said), "the recorder was ended by SIGKILL") {
			t.Errorf("the tracker said %q", said)
		}
	})
}

func TestCommandOutlivesTheTracker(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	n.must(syscall.Mkfifo(n.path("go"), 0o600))
	gate, err := os.OpenFile(n.path("go"), os.O_RDWR, 0)
	n.must(err)
	defer gate.Close()
	tracker := n.command("tracker", "-q", "-o", "log.csv", "--", "sh", "-c", "exec <go; echo up; read line; touch finished").start()
	tracker.awaitOutput("up")
	tracker.signal(syscall.SIGKILL)
	n.awaitRows(1, "event~stop", "note~is gone")
	gate.WriteString("\n")
	n.await("the command's end", func() bool { _, err := os.Stat(n.path("finished")); return err == nil })
}

func TestEarlierLogIsNotLeftToStandForAnUnrecordedCommand(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	n.tracker("-o", "run.csv", "--", "true").wantExit(0)
	earlier := len(n.read("run.csv"))

	unrecorded := n.tracker("--nvml-library", "/no/such/library", "-o", "run.csv", "--", "true")
	unrecorded.wantExit(0)
	unrecorded.wantSaid(1, "the earlier run.csv is kept as run_")
	logs, _ := filepath.Glob(n.path("run*.csv"))
	if len(logs) != 1 || logs[0] == n.path("run.csv") {
		t.Fatalf("the logs are %q, want only the earlier one under a new name", logs)
	}
	n.wantCount(n.read(filepath.Base(logs[0])), earlier)
}

// A shell says nothing of Ctrl-C or of a pipe whose reader has ended.
func TestCommandsFatalSignalIsToldAsAShellWould(t *testing.T) {
	t.Parallel()
	for sig, times := range map[syscall.Signal]int{syscall.SIGKILL: 1, syscall.SIGINT: 0, syscall.SIGPIPE: 0} {
		t.Run(sig.String(), func(t *testing.T) {
			n := newNode(t)
			n.play("gpu")
			tracker, _ := n.wrap(fmt.Sprintf("kill -%d $$", sig))
			tracker.wantExit(128 + int(sig))
			tracker.wantSaid(times, "the command was ended by")
		})
	}
}

func TestCommandStartsAheadOfADriverThatHangs(t *testing.T) {
	n := newNode(t)
	n.play("node init=HANG")
	tracker, _ := n.wrap("exit 7")
	tracker.wantExit(7)
	tracker.wantSaid(1, "the command starts ahead of the recording")
}

func TestCommandThatIsCancelledWhileItWaitsNeverStarts(t *testing.T) {
	n := newNode(t)
	n.play("node init=HANG")
	tracker, _ := n.wrap("echo started >&2", "--strict")
	// The command's own two files come first. The recorder makes the others, after the signal handlers are set.
	n.await("the recorder", func() bool {
		files, _ := os.ReadDir(n.path("marks"))
		return len(files) > 2
	})
	tracker.signal(syscall.SIGTERM)
	tracker.wantExit(128 + int(syscall.SIGTERM))
	tracker.wantSaid(0, "started")
}
