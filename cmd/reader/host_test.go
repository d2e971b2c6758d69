package main

import (
	"fmt"
	"testing"
	"time"

	"gputrack/internal/csvlog"
	"gputrack/internal/metric"
	"gputrack/internal/testlog"
)

// nodeLog is an hour of job 1 on a node, with a steady load on the host.
func nodeLog(node, gpus int, host testlog.Host) testlog.Log {
	l := commandLog(gpus, 60, func(int, int) testlog.State { return working })
	l.Job, l.Node = "1", node
	l.Host = func(int) testlog.Host { return host }
	return l
}

func TestTrackersOfOneNodeCountItsHostOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "long.csv", nodeLog(0, 1, testlog.Host{Cores: 2, Memory: 1000}))

	// A tracker of another GPU joins for the last 10 minutes, and goes on for 20 more.
	short := nodeLog(0, 2, testlog.Host{Cores: 6, Memory: 3000})
	short.Start, short.Steps = midnight.Add(50*time.Minute), 31
	short.State = always(testlog.State{Unrecorded: true}, working)
	save(t, "short.csv", short)

	const cores = (60*2 + 20*6) / 80.0
	inJSON(t, "long.csv short.csv").has("runs.0.cpu_cores.mean", cores, "runs.0.host_memory_MiB.max", 3000)
	inJSON(t, "short.csv long.csv").has("totals.cpu_cores.mean", cores, "totals.cpu_cores.max", 6)
	text(t, "long.csv short.csv").neverSays("per node")
}

func TestTheHostsOfSeveralNodes(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "a.csv", nodeLog(0, 1, testlog.Host{Cores: 2, Memory: 32 << 10, Read: 0.02}))
	second := nodeLog(1, 1, testlog.Host{Cores: 6, Memory: 64 << 10, Read: 0.06})
	second.Edit = func(_ int, rows *csvlog.SpanRows) { rows.HostValues[metric.CPUAllowed.Name] = 8 }
	save(t, "b.csv", second)

	summary := text(t, "a.csv b.csv")
	summary.says("per node, 4 cores on average and 6 at most, of 8 to 16 allowed; read under 0.1 and wrote 0 MiB/s")
	summary.says("64 GiB of 256 GiB (25%) at its peak, on node001")
}

func TestTheNextRequestOfSeveralNodesIsForEachNode(t *testing.T) {
	t.Chdir(t.TempDir())
	for node, host := range []testlog.Host{{Cores: 1.5, Memory: 8 << 10}, {Cores: 4.7, Memory: 4 << 10}} {
		save(t, fmt.Sprintf("logs/%d.csv", node), nodeLog(node, 3, host))
	}
	// With the margin, the busiest node needs 5.9 cores, and the fullest 10 GiB.
	text(t, "logs").says("--nodes=2 --gpus-per-node=3 --cpus-per-gpu=2 --mem=10G --time=1:15:00 would do")
}

func TestTheFirstNodeToFailIsNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	terminated := nodeLog(0, 1, testlog.Host{Memory: 32 << 10})
	terminated.Ending = "signal:SIGTERM"
	failed := nodeLog(1, 1, testlog.Host{Memory: 64 << 10})
	failed.Ending = "exit:7"
	save(t, "a.csv", terminated)
	save(t, "b.csv", failed)

	// Both end at one time, and a termination follows from a failure.
	for _, logs := range []string{"a.csv b.csv", "b.csv a.csv"} {
		inJSON(t, logs).has("runs.0.ended.status", 7, "runs.0.ended.first_host_to_fail", "node001")
		text(t, logs).says("node001 failed first", "host memory 64 GiB of 256 GiB (25%) on node001")
	}
}

func TestTrafficThatTwoTasksLoggedCountsOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	netLog := func(seconds int) string {
		log := "time_stamp,unix_time_s,span_s,host,job_id,port,fabric,sent_bytes,received_bytes,event,note\n"
		for _, second := range every(seconds, seconds, 3600) {
			end := midnight.Add(time.Duration(second) * time.Second)
			log += fmt.Sprintf("%s,%d.000000,%d.0,node000,1,eth0,ethernet,%d,%d,,\n",
				end.Format(csvlog.TimeLayout), end.Unix(), seconds, seconds*2e6, seconds*5e6)
		}
		return log
	}
	for name, seconds := range map[string]int{"a": 600, "b": 900} {
		save(t, name+".csv", nodeLog(0, 1, testlog.Host{}))
		saveText(t, name+".net.csv", netLog(seconds))
	}
	inJSON(t, "a.csv b.csv --plot net").has("ports.len", 1, "ports.0.sent.bytes", 7.2e9, "ports.0.received.mean_MB_per_s", 5)
}
