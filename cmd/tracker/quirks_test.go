package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

// checked runs --check, and holds its lines to the patterns.
func (n *node) checked(patterns ...string) {
	n.Helper()
	check := n.tracker("--check")
	check.wantExit(0)
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)^" + pattern).MatchString(check.stdout.String()) {
			n.Errorf("no line matches %q in\n%s", pattern, &check.stdout)
		}
	}
}

// The stand-in aborts when two such calls meet.
func TestGPMAndFieldsAreReadOneAtATime(t *testing.T) {
	n := newNode(t)
	n.play("%s", strings.Repeat("gpu gpm=1\n", 8))
	var trackers []*process
	for i := range 3 {
		tracker := n.command("tracker", "-o", fmt.Sprint(i, ".csv"), "-i", "1", "-m", "sm_active,gpu_power_instant")
		tracker.Env = append(tracker.Env, fmt.Sprint("SLURM_JOB_ID=", i+1))
		trackers = append(trackers, tracker.start())
	}
	n.checked(`sm_active +(yes|.*cannot tell)`)
	for i := range trackers {
		n.await("every GPU's metrics", func() bool {
			rows := n.soFar(fmt.Sprint(i, ".csv")).where("event=", "sm_active_percent=2", "gpu_power_instant_W=101")
			return len(rows.distinct("gpu_index")) == 8
		})
	}
	for _, tracker := range trackers {
		tracker.stop()
	}
}

func TestHangInGPMOrFieldsDelaysNoMemoryOrPower(t *testing.T) {
	for _, call := range []string{"GpmSampleGet", "FieldValues"} {
		t.Run(call, func(t *testing.T) {
			n := newNode(t)
			const healthy = "gpu gpm=1 power=%[1]d\ngpu gpm=1 power=%[1]d\n"
			n.play(healthy, 100)
			tracker := n.record("-m", "sm_active,gpu_power_instant")
			n.awaitRows(2, "sm_active_percent=2")
			n.play(healthy+"fail gpu=0 call=%s code=HANG", 200, call)
			tracker.awaitOutput("does not return")
			n.awaitRows(20, "gpu_index=1", "power_mean_W=200", "gpu_memory_used_MiB=10", "sm_active_percent=")

			// Nor does it hold up a tracker that starts meanwhile.
			n.tracker("-o", "other.csv", "-g", "1", "-m", "sm_active", "-d", "100ms").wantExit(0)
			n.wantAll(n.read("other.csv"), "power_mean_W=200", "sm_active_percent=")
			n.checked(`sm_active +cannot tell`, `energy_counter +cannot tell`, `power_usage +yes`)

			n.play(healthy, 300)
			n.awaitRows(1, "gpu_index=1", "power_mean_W=300", "sm_active_percent=2")
			tracker.stop()
			n.wantCount(n.log(), 0, "event~gpu_lost")
		})
	}
}

func TestZeroBytesOnAnOccupiedGPUAreUnknown(t *testing.T) {
	n := newNode(t)
	n.play("gpu blind=1\ngpu\nproc gpu=0 pid=11 mib=9000\nproc gpu=1 pid=21 mib=500\nproc gpu=1 pid=22 mib=0")
	tracker := n.record("-a", "-d", "200ms")
	tracker.wantExit(0)
	rows := n.log()
	n.wantAll(rows.where("pid=11"), "used_gpu_memory_MiB=", "tracked_peak_MiB=", "gpu_memory_used_MiB=9010")
	n.wantAll(rows.where("pid=22"), "used_gpu_memory_MiB=0", "tracked_peak_MiB=500")
	tracker.wantSaid(1, "GPU 0: cannot read process_memory")
}

func TestThreadsCountAsTheirProcessOnce(t *testing.T) {
	n := newNode(t)
	threads, err := os.ReadDir("/proc/self/task")
	n.must(err)
	scenario := "gpu"
	for i, thread := range threads[len(threads)-2:] {
		scenario += fmt.Sprintf("\nproc pid=%s mib=%d", thread.Name(), 300+i)
	}
	n.play("%s", scenario)
	n.record("-p", fmt.Sprint(os.Getpid()), "-d", "200ms").wantExit(0)
	rows := n.log()
	n.wantAll(rows, fmt.Sprint("pid=", os.Getpid()), "tracked_peak_MiB=301", "used_gpu_memory_MiB=301")
	n.wantAll(rows[:1], "process_polls=1")
}

func TestDriverWithOnlyTheThirdProcessList(t *testing.T) {
	const refused = "fail call=Processes_v2 code=3"
	for _, c := range []struct {
		release        int
		version, fault string
		works          bool
	}{{999, "999.1", "", true}, {latest, "535.104.05", refused, true}, {535, "535.86.10", refused, false}, {535, "odd", refused, false}} {
		t.Run(c.version, func(t *testing.T) {
			n := newNode(t)
			n.release = c.release
			n.play("node driver=%s\ngpu\nproc pid=11 mib=100\nproc pid=12 mib=200\nproc pid=13 mib=400 mps=1\n%s", c.version, c.fault)
			n.record("-a", "-d", "100ms").wantExit(0)
			if c.works {
				n.wantAll(n.log(), "tracked_mean_MiB=700")
				n.checked(`process_list +yes`, `mps_clients +yes`)
			} else {
				n.wantAll(n.log(), "pid=", "other_processes=")
				n.checked(`process_list +no`, `mps_clients +cannot tell`, `process_memory +cannot tell`)
			}
		})
	}
}

func TestCheckClaimsOnlyWhatItRead(t *testing.T) {
	n := newNode(t)
	n.play("gpu\nfail call=Samples code=6\nfail call=ApplicationsClock code=26")
	n.checked(`buffered_power_W +cannot tell`, `process_sm +cannot tell`, `process_memory +cannot tell`, `mps_clients +yes`,
		`freq_sm +no: the driver has deprecated the call \[NVML error 26\]`)
	n.play("gpu\nproc pid=11 sm=40")
	n.checked(`buffered_power_W +yes`, `process_sm +yes`, `process_memory +yes`)
}

func TestModuleCounterIsNotTheGPUs(t *testing.T) {
	n := newNode(t)
	n.play("gpu name=GH200 module=400\ngpu")
	n.record("-d", "200ms").wantExit(0)
	rows := n.log().where("event~start")
	n.wantAll(rows.where("gpu_index=0"), "power_mean_W=100", "energy_counter_J=", "module_energy_counter_J~100")
	n.wantAll(rows.where("gpu_index=1"), "energy_counter_J~100", "module_energy_counter_J=")
}

func TestGPUsThatWakeSlowlyAreAllRecorded(t *testing.T) {
	n := newNode(t)
	n.play("node wake=2000%s", strings.Repeat("\ngpu", 8))
	tracker := n.record("--", "true")
	tracker.wantExit(0)
	n.wantCount(n.log(), 8, "event~stop", "power_mean_W=100")
	tracker.wantSaid(0, "left out")
	tracker.wantSaid(0, "ahead of the recording")
}

func TestLateGPUsAndInstancesJoinTheLog(t *testing.T) {
	n := newNode(t)
	n.play("gpu\ngpu\ngpu mig=1\nfail gpu=1 code=999")
	all, chosen := n.record("-a"), n.tracker("-a", "-g", "2", "-o", "chosen.csv", "-i", "100ms")
	n.awaitRows(1)
	chosen.awaitOutput("recording")
	n.play("gpu\ngpu\ngpu mig=2\ngpu\nproc gpu=2 instance=1 pid=11\nxid gpu=3 code=31")
	n.awaitRows(2, "gpu_index=1", "power_mean_W=100")
	n.awaitRows(2, "mig_uuid~MIG-a0020002", "pid=11")
	n.awaitRows(1, "gpu_index=3", "event~xid:31")
	n.await("the new instance", func() bool { return len(n.soFar("chosen.csv").where("pid=11")) > 0 })
	all.stop()
	chosen.stop()
	n.wantCount(n.log(), 5, "event~start")
	n.wantDistinct(n.read("chosen.csv"), "gpu_index", "2")
	all.wantSaid(1, "GPU 1 has turned up")
}

func TestGPUThatGetsInstancesIsNotCountedTwice(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	tracker := n.record("-a")
	n.awaitRows(1)
	n.play("gpu mig=1")
	n.awaitRows(3, "mig_uuid~MIG")
	tracker.awaitOutput("its MIG instances are recorded instead") // the board counts as lost until its next retry
	tracker.stop()
	n.wantAll(n.log().where("mig_uuid=", "event~stop"), "power_mean_W=100", "gpu_memory_used_MiB=", "other_processes=")
	tracker.wantSaid(1, "its MIG instances are recorded instead")
}

func TestXidsAreNotWaitedFor(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	// No tick comes between the Xid and the end, as when it kills the job.
	tracker := n.tracker("-o", "log.csv", "--poll", "1h", "-i", "3650d")
	n.awaitRows(1)
	spent := func() time.Duration { return n.cpuTime(tracker.Process.Pid) }
	before := spent()
	time.Sleep(2 * time.Second)
	if idle := spent() - before; idle > 100*time.Millisecond {
		t.Errorf("it used %v of CPU time between polls", idle)
	}
	n.play("gpu\nxid code=31")
	tracker.stop()
	n.wantCount(n.log(), 1, "event~xid:31")
}

func TestStampsThatCountFromBoot(t *testing.T) {
	n := newNode(t)
	n.play("node boot=1\ngpu ring=3000\nproc pid=11 sm=40")
	tracker := n.record("-a", "--buffers", "-m", "process_sm")
	n.awaitRows(2, "process_sm_percent=40")
	tracker.stop()
	rows, power := n.log(), n.read("log.samples.csv").where("metric=power_W")
	n.wantAll(power, "value=100")
	n.wantNear("the last sample's time", power[len(power)-1].number("unix_time_s"), rows[len(rows)-1].number("unix_time_s"), 0.9)
	for i := 1; i < len(power); i++ {
		n.wantNear("the time between samples", power[i].number("unix_time_s")-power[i-1].number("unix_time_s"), 0.02, 0.001)
	}
}
