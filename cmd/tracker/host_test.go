package main

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

func loadProgram(t testing.TB) string {
	return build(t, "load", []string{"testdata/load.c"}, func(output string) *exec.Cmd { return compileC(output, "testdata/load.c") })
}

// total sums a rate over the rows' spans.
func (t table) total(column string) (sum float64) {
	for _, r := range t {
		if r[column] != "" {
			sum += r.number(column) * r.number("span_s")
		}
	}
	return sum
}

func (t table) highest(column string) float64 {
	peak := math.NaN()
	for _, r := range t {
		if x := r.number(column); math.IsNaN(peak) || x > peak {
			peak = x
		}
	}
	return peak
}

// It runs apart from the other tests, whose processes could keep the last look from ending in time.
func TestHostSideIncludesEndedChildren(t *testing.T) {
	// With a fixed id, the job would take in that of another run of these tests.
	job := fmt.Sprint("SLURM_JOB_ID=", 77_000_000+os.Getpid())
	for name, env := range map[string][]string{"a command": nil, "a job without cgroups": {job}} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.play("gpu")
			n.env = env
			// Some live between two looks, one through several, and one is an orphan.
			tracker, _ := n.wrap(strings.ReplaceAll(`for i in 1 2 3 4 5; do LOAD cpu 100; done; LOAD cpu 500 sleep 2500; (LOAD cpu 300 &) | cat
				dd if=/dev/zero of=/dev/null bs=1M count=500 2>/dev/null`, "LOAD", loadProgram(t)), "-i", "3650d")
			tracker.wantExit(0)
			rows := n.log()
			n.wantNear("the CPU time", rows.total("cpu_cores_used"), 1.4, 0.25)
			n.wantNear("the MiB read", rows.total("read_MiB_per_s"), 500, 10)
			n.wantNear("the MiB written", rows.total("write_MiB_per_s"), 500, 10)
			n.wantAll(rows[:1], "cpu_cores_used=", "read_MiB_per_s=")
			tracker.wantSaid(1, "host: ")
		})
	}
}

func TestHostSideOfTrackedProcesses(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	tracker := n.record("-n", "^load$")
	n.awaitRows(3)
	n.wantAll(n.soFar("log.csv"), "cpu_cores_used=", "cpu_cores_allowed=", "host_memory_MiB=", "read_MiB_per_s=")

	var cpus unix.CPUSet
	n.must(unix.SchedGetaffinity(0, &cpus))
	cpu := 0
	for !cpus.IsSet(cpu) {
		cpu++
	}
	// The forked workers share the first 200 MiB, and have 10 each of their own.
	load := n.command("taskset", "-c", fmt.Sprint(cpu), loadProgram(t), "cpu", "500", "hold", "200", "fork", "4", "hold", "10", "say", "0", "sleep", "600000").start()
	t.Cleanup(func() { load.signalGroup(unix.SIGKILL) })
	n.await("five processes", func() bool { return strings.Count(load.stdout.String(), "up") == 5 })
	// A look at the host comes each second. After one, what the load has used so far is in the past.
	n.awaitRows(len(n.soFar("log.csv")) + 15)
	n.play("gpu\nproc pid=%d mib=100", load.Process.Pid)
	n.await("the host's side", func() bool { return n.soFar("log.csv").highest("cpu_cores_used") >= 0 })
	tracker.stop()
	rows := n.log()
	n.wantNear("the memory", rows.highest("host_memory_MiB"), 250, 10)
	n.wantNear("the cores allowed", rows.highest("cpu_cores_allowed"), 1, 0)
	n.wantNear("the CPU time since it was tracked", rows.total("cpu_cores_used"), 0, 0.1)
	if limit := rows.highest("host_memory_limit_MiB"); !(limit > 250) {
		t.Errorf("the limit is %v MiB", limit)
	}
}

func TestRunsLabel(t *testing.T) {
	t.Parallel()
	for want, line := range map[string]string{
		"true":        "tracker -o log.csv /bin/true --password=secret",
		"melt":        "SLURM_JOB_ID=770012 SLURM_JOB_NAME=melt tracker -o log.csv true secret",
		"quench":      "PBS_JOBID=770013 PBS_JOBNAME=quench tracker -o log.csv -d 0.1",
		`4 GPUs, "β"`: `SLURM_JOB_ID=770014 SLURM_JOB_NAME=melt tracker -o log.csv --label '4 GPUs, "β"' true`,
		"":            "tracker -o log.csv -d 0.1",
	} {
		t.Run(line, func(t *testing.T) {
			n := newNode(t)
			shell, _ := n.script("sh", line)
			shell.wantExit(0)
			n.wantDistinct(n.log(), "label", want)
			if text, _ := os.ReadFile(n.path("log.csv")); strings.Contains(string(text), "secret") {
				t.Error("an argument is in the log")
			}
		})
	}
}

func TestLastRowSaysHowTheCommandEnded(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]struct {
		status int
		event  string
	}{
		"exit 0": {0, "exit:0"}, "exit 137": {137, "exit:137"}, "kill -9 $$": {137, "signal:SIGKILL"}, "kill -35 $$": {163, "signal:SIG35"},
	} {
		t.Run(script, func(t *testing.T) {
			n := newNode(t)
			n.play("gpu\ngpu")
			tracker, _ := n.wrap(script)
			tracker.wantExit(want.status)
			rows := n.log()
			n.wantAll(rows[len(rows)-2:], "event=stop|"+want.event)
			n.wantCount(rows, 2, "event~"+want.event)
		})
	}
}

func TestNoteNamesTheFirstProcessLeftOut(t *testing.T) {
	n := newNode(t)
	solver := n.sleeper("solver")
	n.play("gpu\nproc pid=%d mib=100\nproc pid=%d mib=100", solver, n.sleeper("second"))
	tracker := n.record("-n", "python")
	n.awaitRows(3)
	tracker.stop()
	rows := n.log()
	n.wantCount(rows, 1, "note~left out")
	n.wantAll(rows[:1], fmt.Sprintf("note~GPU process %d (solver) is left out", solver), "note~--name solver")
}

// BenchmarkHostSide has 200 processes in the job. Reading one that has run costs the most.
func BenchmarkHostSide(b *testing.B) {
	b.Run("asleep", func(b *testing.B) { measureHostSide(b, "sleep", "400000") })
	b.Run("growing", func(b *testing.B) { measureHostSide(b, "grow", "400") })
}

func measureHostSide(b *testing.B, verb, amount string) {
	n := newNode(b)
	n.env = []string{fmt.Sprint("SLURM_JOB_ID=", os.Getpid())}
	job := n.command(loadProgram(b), "hold", "4", "fork", "199", "say", "0", verb, amount).start()
	b.Cleanup(func() { job.signalGroup(unix.SIGKILL) })
	n.await("200 processes", func() bool { return strings.Count(job.stdout.String(), "up") == 200 })
	scenario := "node frozen=1" + strings.Repeat("\ngpu power=412.345,398.761,405.002", 8)
	for i := range 16 {
		scenario += fmt.Sprintf("\nproc gpu=%d pid=%d mib=20480,20992", i/2, n.sleeper("python", n.env...))
	}
	n.play("%s", scenario)
	tracker := n.releaseTracker()
	cpuSeconds := func() float64 {
		p, err := procfs.NewProc(tracker.Process.Pid)
		n.must(err)
		stat, err := p.Stat()
		n.must(err)
		return stat.CPUTime()
	}
	// The start has to look at every process of the node, so it is given apart.
	time.Sleep(40 * time.Second)
	start := cpuSeconds()
	const length = 3 * time.Minute
	time.Sleep(length)
	percent, resident := 100*(cpuSeconds()-start)/length.Seconds(), float64(n.status(tracker.Process.Pid).VmHWM)/mebibyte
	tracker.stop()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(start, "CPU-s-to-start")
	b.ReportMetric(percent, "%core")
	b.ReportMetric(resident, "MiB-resident")
	if rows := n.read("log.csv").where("gpu_index=0"); !slices.ContainsFunc(rows, func(r row) bool { return r.number("host_memory_MiB") > 10 }) {
		b.Error("the job's processes were not followed")
	}
	if percent > 0.1 || resident > 16 {
		b.Errorf("%.3f%% of a core and %.1f MiB; the targets are 0.1%% and 16 MiB", percent, resident)
	}
}
