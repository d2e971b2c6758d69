package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"gputrack/internal/metric"
)

const (
	power0  = "power_usage on CUDA: 0"
	power1  = "power_usage on CUDA: 1"
	memory0 = "mem_used on CUDA: 0"
)

func TestPolledPluginHasTheNamesAndUnitsOfScorePs(t *testing.T) {
	n := newNode(t)
	n.play("gpu\ngpu power=250.125 used=1000.5\ngpu power=70\nfail gpu=0 code=4\nfail gpu=2 call=Temperature code=3")
	p := n.trace(polledPlugin, "power_usage, MEM_USED,mem_total,temperature,pow", "LD_BIND_NOW=1")
	p.wantCounters(power0+", mW, uint64", power1+", mW, uint64",
		memory0+", Bytes, uint64", "mem_used on CUDA: 1, Bytes, uint64",
		"mem_total on CUDA: 0, Bytes, uint64", "mem_total on CUDA: 1, Bytes, uint64", "temperature on CUDA: 0, °C, uint64")
	began := time.Now()
	p.do("start", "fork", "reuse").repeatUntil("collect", power0, 5)
	p.finish(2)
	p.wantSaid(1, "GPU 2: cannot read temperature: not supported")
	p.wantValues(power0, 250125)
	p.wantValues(power1, 70000)
	p.wantValues(memory0, 1000.5*mebibyte)
	p.wantValues("mem_total on CUDA: 1", 81920*mebibyte)
	if times, _ := p.series(power0); !slices.IsSortedFunc(times, time.Time.Compare) || times[0].Before(began) || time.Since(times[len(times)-1]) < 0 {
		t.Errorf("a run from %v has values at %v", began, times)
	}
}

func TestSamplingPluginLosesNoSampleAtTheOriginalsInterval(t *testing.T) {
	n := newNode(t)
	const gpu = "gpu power=100 burst=400 util=37"
	n.play(gpu + " ring=2")
	p := n.trace(samplingPlugin, "power_usage,utilization_gpu,utilization_mem,clock_sm,clock_mem,mem_used", "SCOREP_METRIC_NVML_SAMPLING_PLUGIN_INTERVAL=5000")
	time.Sleep(100 * time.Millisecond) // what is lost before the start, as in MPI_Init, is no overrun
	p.do("start")
	n.play(gpu)
	time.Sleep(2600 * time.Millisecond) // the ring holds 2.4 s
	p.do("collect").finish(0)

	const period = 20 * time.Millisecond
	times, values := p.series(power0)
	if len(times) < 125 {
		t.Fatalf("%d samples", len(times))
	}
	for i, at := range times {
		due, want := times[0].Round(period).Add(time.Duration(i)*period), 100e3
		if due.Nanosecond() < 200e6 {
			want = 400e3
		}
		if at.Sub(due).Abs() > 2*time.Millisecond || values[i] != want {
			t.Fatalf("sample %d is %v at %v, want %v at %v", i, values[i], at, want, due)
		}
	}
	for name, want := range map[string]float64{"utilization_gpu": 37, "utilization_mem": 12, "clock_sm": 15, "clock_mem": 16, "mem_used": 10 * mebibyte} {
		p.wantValues(name+" on CUDA: 0", want)
	}
}

func TestSyncPluginReadsMemoryAtEachEvent(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	p := n.trace(syncPlugin, "power_usage,mem_used").do("start")
	n.play("node trace=%s\ngpu used=0\nproc mib=1,2,3", n.path("calls"))
	p.do("event", "event", "fork", "reuse", "event").finish(0)
	p.wantValues(memory0, 3*mebibyte, mebibyte, 2*mebibyte)
	p.wantValues(power0, 100e3)
	if calls, _ := os.ReadFile(n.path("calls")); strings.Count(string(calls), "PowerUsage") != 3 || strings.Contains(string(calls), "Processes") {
		t.Errorf("three events made the calls\n%s", calls)
	}
}

func TestSyncPluginReusesAReadingForItsInterval(t *testing.T) {
	n := newNode(t)
	n.play("gpu power=100")
	long := n.trace(syncPlugin, "power_usage", "SCOREP_METRIC_NVML_SYNC_PLUGIN_INTERVAL=600000").do("start", "event")
	usual := n.trace(syncPlugin, "power_usage").do("start", "event")
	n.play("gpu power=200")
	time.Sleep(10 * time.Millisecond)
	long.do("event").wantValues(power0, 100e3)
	usual.do("event").wantValues(power0, 100e3, 200e3)
	long.input.Close()
	usual.finish(0)
}

func TestEveryMetricIsACounterAndTheLogIsKept(t *testing.T) {
	n := newNode(t)
	const gpu = "gpu gpm=1 module=50 throttle=4"
	n.play(gpu)
	var names []string
	for _, m := range metric.All {
		if m.Source.Call == "" {
			names = append(names, m.Name)
		}
	}
	p := n.trace(polledPlugin, "all,"+strings.Join(names, ","), "GPUTRACK_SCOREP_LOG=log.csv", "SCOREP_METRIC_PLUGINS=nvml_plugin,nvml_sync_plugin", "SCOREP_METRIC_NVML_SYNC_PLUGIN=pcie", "SCOREP_TOTAL_MEMORY=1G")
	n.play(gpu+"\nproc pid=%d sm=30\nproc pid=1 sm=40", p.Process.Pid)
	p.do("start").repeatUntil("collect", "cpu on host", 1)
	p.repeatUntil("collect", "sm_active on CUDA: 0", 1)
	n.awaitRows(1, "event=start")
	p.do("event").finish(3)
	p.wantSaid(2, "cannot read tensor_imma_active") // in the trace and the log: the stand-in has no number for it
	p.wantSaid(1, "GPU process 1 ")
	for _, m := range metric.All {
		name := m.String() + " on CUDA: 0"
		if m.PerHost {
			name = m.String() + " on host"
		}
		if times, _ := p.series(name); len(times) == 0 != (m.Name == "tensor_imma_active") {
			t.Errorf("%s has %d values", name, len(times))
		}
	}
	p.wantValues("process_sm on CUDA: 0", 30)
	p.wantValues("throttle_reasons on CUDA: 0", 100)
	p.wantValues("pcie_recv on CUDA: 0", 5000)
	p.wantValues("module_power_instant on CUDA: 0", 150e3)
	_, rates := p.series("nvlink_send on CUDA: 0")
	slices.Sort(rates)
	n.wantNear("NVLink's median", rates[len(rates)/2], 200, 100)
	log := n.log()
	n.wantCount(log, 1, "event=stop", fmt.Sprint("pid=", p.Process.Pid), "label=host")
	n.wantCount(log, 0, "pid=1")
}

func TestPluginSaysOneLineAndTheProgramRunsOn(t *testing.T) {
	for _, c := range []struct {
		name, scenario, metrics, env, says string
		recorded                           bool
	}{
		{"no driver", "node init=9", "power_usage,mem_used", "", "the NVIDIA driver is not loaded", false},
		{"driver crashes", "node init=CRASH", "power_usage,mem_used", "", "the tracker has died", false},
		{"no metric", "gpu", "", "", "SCOREP_METRIC_NVML_PLUGIN names no metric", false},
		{"unknown metric", "gpu", "powr,power_usage", "", `no metric is called "powr"`, true},
		{"no tracing", "gpu", "power_usage", "SCOREP_ENABLE_TRACING=", "SCOREP_ENABLE_TRACING=true", true},
		{"profiling", "gpu", "power_usage", "SCOREP_ENABLE_PROFILING=", "SCOREP_ENABLE_PROFILING=false", true},
		{"bad interval", "gpu", "power_usage", "SCOREP_METRIC_NVML_PLUGIN_INTERVAL=fast", "not a number of milliseconds", true},
		{"bad log", "gpu", "power_usage", "GPUTRACK_SCOREP_LOG=scenario/log.csv", "not a directory", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			n := newNode(t)
			n.play("%s", c.scenario)
			p := n.trace(polledPlugin, c.metrics, c.env).do("start", "collect")
			p.awaitOutput(c.says)
			p.finish(1)
			if times, _ := p.series(power0); len(times) > 0 != c.recorded {
				t.Errorf("%d values", len(times))
			}
		})
	}
}

func TestPluginWithoutItsTracker(t *testing.T) {
	n := newNode(t)
	n.must(exec.Command("cp", "-R", sanitizedPlugins(n)+"/lib", sanitizedPlugins(n)+"/host", n.dir).Run())
	p := n.traceFrom(n.dir, syncPlugin, "power_usage").do("start", "event")
	p.finish(1)
	p.wantSaid(1, "bin/tracker: No such file")
}

func TestValuesOutliveATrackerThatDies(t *testing.T) {
	n := newNode(t)
	n.play("gpu power=100")
	p := n.trace(polledPlugin, "power_usage").do("start")
	n.play("gpu power=200\nfail call=PowerUsage code=CRASH")
	p.awaitNoTracker()
	p.do("collect").finish(1)
	p.wantSaid(1, "the tracker has died")
	p.wantValues(power0, 100e3)
}

func TestEventsGoOnWithoutATrackerThatHangs(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	p := n.trace(syncPlugin, "mem_used").do("start", "event")
	n.freeze(p.trackers()[0])
	p.do("event", "event").finish(1)
	p.wantSaid(1, "does not answer")
	if times, _ := p.series(memory0); len(times) != 1 {
		t.Errorf("values at %v", times)
	}
}

func TestAGPUThatHangsCostsOnlyItsOwnCounters(t *testing.T) {
	n := newNode(t)
	n.play("gpu power=100\ngpu")
	p := n.trace(syncPlugin, "power_usage,mem_used").do("start")
	n.play("gpu power=150\ngpu\nfail call=PowerUsage code=HANG")
	p.do("event", "event").wantValues(power0)
	p.wantValues(power1, 100e3)
	n.play("gpu power=200\ngpu")
	p.repeatUntil("event", power0, 1)
	p.finish(1)
	p.wantSaid(1, "GPU 0 gives no values")
	p.wantValues(power0, 200e3)
}

func TestPluginsTrackerAnswersOnlyItsOwnProgram(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	p := n.trace(syncPlugin, "power_usage").do("start")
	socket, err := os.Readlink(fmt.Sprintf("/proc/%d/fd/3", p.trackers()[0]))
	n.must(err)
	sockets, err := os.ReadFile("/proc/net/unix")
	n.must(err)
	address := regexp.MustCompile(" " + strings.Trim(socket, "socket:[]") + " (@.*)").FindSubmatch(sockets)[1]
	stranger, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	n.must(err)
	defer syscall.Close(stranger)
	n.must(syscall.Connect(stranger, &syscall.SockaddrUnix{Name: string(address)}))
	syscall.Write(stranger, []byte("stop\x00"))
	p.do("event").finish(0)
	p.wantValues(power0, 100e3)
}

func TestOtherRanksKeepNoTrackerAndSayNothing(t *testing.T) {
	n := newNode(t)
	// This rank sees both of the step's GPUs, so the first rank does too.
	n.play("gpu\ngpu")
	p := n.trace(polledPlugin, "power_usage,powr", "SLURM_LOCALID=1", "SLURM_GPUS_ON_NODE=2", "SLURM_GPUS_PER_TASK=1")
	p.do("bystand")
	p.wantCounters(power0+", mW, uint64", power1+", mW, uint64")
	p.awaitNoTracker()
	p.finish(0)
}

// confinedRank starts one of two ranks on a node with two GPUs, which sees only what its scenario has.
func confinedRank(t *testing.T, rank int, scenario, plugin, metrics string, env ...string) *program {
	n := &node{TB: t, dir: t.TempDir(), release: latest}
	n.play("%s", scenario)
	n.env = []string{fmt.Sprint("SLURM_LOCALID=", rank), "SLURM_GPUS_ON_NODE=2"}
	return n.trace(plugin, metrics, env...)
}

func TestRanksConfinedToTheirOwnGPUsEachRecordThem(t *testing.T) {
	t.Parallel()
	for plugin, read := range map[string]string{polledPlugin: "collect", samplingPlugin: "collect", syncPlugin: "event"} {
		t.Run(plugin, func(t *testing.T) {
			const metrics = "power_usage,cpu_allowed,powr"
			first := confinedRank(t, 0, "gpu power=100", plugin, metrics).do("start")
			second := confinedRank(t, 1, "gpu power=200", plugin, metrics)
			began := time.Now()
			second.do("bystand")
			first.repeatUntil(read, power0, 1)
			second.repeatUntil(read, power0, 1)
			first.wantValues(power0, 100e3)
			second.wantValues(power0, 200e3)
			if times, _ := second.series(power0); times[0].Before(began) {
				t.Errorf("a trace from %v has a value at %v", began, times[0])
			}

			// The host's counters, and the warning of the misspelt metric, are there once.
			first.wantCounters(power0+", mW, uint64", "cpu_allowed on host, cores, double")
			second.wantCounters(power0 + ", mW, uint64")
			first.finish(1)
			second.finish(0)
		})
	}
}

func TestConfinedRankTellsOfItsOwnGPUsFaults(t *testing.T) {
	t.Parallel()
	for scenario, says := range map[string]string{
		"gpu\nfail call=Temperature code=3": "cannot read temperature",
		"gpu\nfail code=15":                 "shows no accessible GPU",
	} {
		p := confinedRank(t, 1, scenario, polledPlugin, "power_usage,temperature").do("bystand")
		p.finish(1)
		p.wantSaid(1, says)
	}
}

func TestConfinedRankStaysOutOfAProfile(t *testing.T) {
	t.Parallel()
	p := confinedRank(t, 1, "gpu", syncPlugin, "power_usage", "SCOREP_ENABLE_PROFILING=true")
	p.do("bystand", "event").finish(0)
	p.wantValues(power0)
}

func TestPluginOffersNoMoreCountersThanScorePHasMemoryFor(t *testing.T) {
	const withSampling = "SCOREP_METRIC_PLUGINS=nvml_plugin,nvml_sampling_plugin"
	for _, c := range []struct {
		name, plugin string
		env          []string
		counters     int
		advice       string
	}{
		{"default", polledPlugin, nil, 8, "=32M"},
		{"as advised", polledPlugin, []string{"SCOREP_TOTAL_MEMORY=32M"}, 16, ""},
		{"just too little", polledPlugin, []string{"SCOREP_TOTAL_MEMORY=32000 kb"}, 8, "=32M"},
		{"in bytes", samplingPlugin, []string{"SCOREP_TOTAL_MEMORY=33554432"}, 16, ""},
		{"many threads", polledPlugin, []string{"SCOREP_TOTAL_MEMORY=32M", "OMP_NUM_THREADS=16,1"}, 8, "=35M"},
		{"many threads as advised", polledPlugin, []string{"SCOREP_TOTAL_MEMORY=35M", "OMP_NUM_THREADS=16"}, 16, ""},
		{"synchronous", syncPlugin, nil, 16, ""},
		{"two plugins", polledPlugin, []string{"SCOREP_TOTAL_MEMORY=32M", withSampling, "SCOREP_METRIC_NVML_SAMPLING_PLUGIN=cpu"}, 8 + 1, "=64M"},
	} {
		t.Run(c.name, func(t *testing.T) {
			n := newNode(t)
			n.play("%s", strings.Repeat("gpu\n", 8))
			p := n.trace(c.plugin, "power_usage,mem_used", c.env...).do("start", "collect", "event")
			if c.advice == "" {
				p.finish(0)
			} else {
				p.finish(1)
				p.wantSaid(1, "mem_used left out")
				p.wantSaid(1, "SCOREP_TOTAL_MEMORY"+c.advice)
			}
			if got := len(p.printed("counter")); got != c.counters {
				t.Errorf("%d counters, want %d", got, c.counters)
			}
		})
	}
}

func TestPluginWaitsForADriverThatIsSlowToStart(t *testing.T) {
	n := newNode(t)
	n.play("node init=HANG\ngpu")
	p := n.startProgram(sanitizedPlugins(n), polledPlugin, "power_usage")
	n.await("the tracker to start", func() bool { return len(p.trackers()) > 0 })
	// Any other request is given up after 10 s.
	time.Sleep(11 * time.Second)
	n.play("gpu power=100")
	p.do("start", "collect").finish(0)
	p.wantValues(power0, 100e3)
}

func TestTrackersEndWithAKilledProgramAndNoSooner(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	p := n.trace(polledPlugin, "power_usage", "GPUTRACK_SCOREP_LOG=log.csv").do("start")
	n.awaitRows(1, "event=start")
	for _, pid := range p.trackers() {
		n.must(syscall.Kill(pid, syscall.SIGTERM))
	}
	p.repeatUntil("collect", power0, 5)
	p.signal(syscall.SIGKILL)
	p.awaitNoTracker()
	p.wantSaid(0, "\n")
	n.wantCount(n.log(), 1, "event=stop")
}

// BenchmarkSyncEvent sets an event on one GPU beside the NVML call that it stands for.
func BenchmarkSyncEvent(b *testing.B) {
	tracker, _ := filepath.Abs(repository + "/bin/tracker")
	library := standIn(b, latest)
	direct := build(b, "direct", nil, func(output string) *exec.Cmd {
		return compileC(output, pluginDir+"/test/direct.c", "-L", filepath.Dir(library), "-l:"+filepath.Base(library))
	})
	for name, events := range map[string]string{"power_usage": "50000000", "mem_used": "20000"} {
		b.Run(name, func(b *testing.B) {
			n := newNode(b)
			n.play("node frozen=1\ngpu")
			p := n.traceFrom(installPlugins(b, "optimized", tracker, "-O2"), syncPlugin, name).do("start", "time "+events, "event")
			p.finish(0)
			if len(p.printed("value")) != 1 {
				b.Fatal("the events had no value")
			}
			bare := n.command(direct, name, "10000000").start()
			bare.wantExit(0)
			event, _ := strconv.ParseFloat(p.printed("took")[0][0], 64)
			call, _ := strconv.ParseFloat(strings.TrimSpace(bare.stdout.String()), 64)
			b.ReportMetric(event, "ns/op")
			b.ReportMetric(call, "ns/direct-call")
			b.ReportMetric(event/call, "x-direct")
		})
	}
}
