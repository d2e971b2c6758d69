package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"gputrack/internal/csvlog"
)

func TestKillLeavesWholeRows(t *testing.T) {
	for _, rows := range []int{1, 7, 40} {
		t.Run(fmt.Sprint(rows), func(t *testing.T) {
			n := newNode(t)
			n.play("gpu\ngpu\nproc pid=11\nproc pid=12")
			tracker := n.record("-a", "-i", "10ms")
			n.awaitRows(rows, "gpu_index=1")
			tracker.signal(syscall.SIGKILL)
			tracker.wantExit(-1)
			log := n.log()
			n.wantCount(log, len(log.where("pid=11")), "pid=12")
		})
	}
}

// limitFileSize has the kernel treat the process as a full quota would.
func (p *process) limitFileSize(bytes uint64) {
	var limit unix.Rlimit
	p.n.must(unix.Prlimit(p.Process.Pid, unix.RLIMIT_FSIZE, nil, &limit))
	limit.Cur = min(bytes, limit.Max)
	p.n.must(unix.Prlimit(p.Process.Pid, unix.RLIMIT_FSIZE, &limit, nil))
}

func (n *node) trackerOnFullDisk() *process {
	n.play("gpu")
	tracker := n.record()
	n.awaitRows(1)
	tracker.limitFileSize(3001)
	tracker.awaitOutput("rows wait in memory")
	return tracker
}

func TestRowsWaitOutAFullDisk(t *testing.T) {
	n := newNode(t)
	tracker := n.trackerOnFullDisk()
	n.play("gpu\nxid code=31")
	tracker.awaitOutput("Xid 31") // so polling goes on

	tracker.limitFileSize(unix.RLIM_INFINITY)
	n.awaitRows(1, "event~xid:31")
	tracker.awaitOutput("can be written again")
	tracker.stop()
	n.wantCount(n.log(), 1, "event~stop")
	tracker.wantSaid(1, "cannot write the log")
}

func TestRowsLostToAFullDiskAreCounted(t *testing.T) {
	n := newNode(t)
	tracker := n.trackerOnFullDisk()
	tracker.signal(syscall.SIGTERM)
	tracker.wantExit(1)
	tracker.wantSaid(1, "rows are lost: write log.csv: file too large")
	n.wantCount(n.log(), 0, "event~stop")
}

// stalledTracker writes to a small pipe that nobody reads, which blocks as a
// stalled network file system does.
func (n *node) stalledTracker() (*process, io.Reader) {
	reading, writing, err := os.Pipe()
	n.must(err)
	n.Cleanup(func() { reading.Close() })
	defer writing.Close()
	size, err := unix.FcntlInt(writing.Fd(), unix.F_SETPIPE_SZ, 4096)
	n.must(err)
	_, err = writing.Write(make([]byte, size))
	n.must(err)

	n.play("gpu\nxid code=13")
	tracker := n.command("tracker", "-o", "-", "-i", "20ms")
	tracker.Stdout = writing
	tracker.start().awaitOutput("Xid 13")
	n.play("gpu\nxid code=13\nxid code=31")
	tracker.awaitOutput("Xid 31")
	return tracker, reading
}

func TestRowsWaitOutAStall(t *testing.T) {
	n := newNode(t)
	tracker, pipe := n.stalledTracker()
	tracker.signal(syscall.SIGTERM)
	data, err := io.ReadAll(pipe)
	n.must(err)
	tracker.wantExit(0)
	rows := n.parse(bytes.TrimLeft(data, "\x00"))
	n.checkFormat(rows)
	n.wantCount(rows, 1, "event~xid:31")
}

func TestSignalEndsAStall(t *testing.T) {
	tracker, _ := newNode(t).stalledTracker()
	tracker.signal(syscall.SIGTERM)
	tracker.wantExit(1)
	tracker.wantSaid(1, "rows may be lost")
}

func TestClosedPipeEndsTheRun(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	shell := n.command("sh", "-c", "tracker -q -o - -i 20ms | head -n 3").start()
	shell.wantExit(0)
	n.wantCount(n.parse([]byte(shell.stdout.String())), 2)
}

func TestStoppedTrackerMakesNothingUp(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	tracker := n.record()
	n.awaitRows(3)
	n.freeze(tracker.Process.Pid)
	stopped := time.Now()
	time.Sleep(2 * time.Second)
	continued := time.Now()
	tracker.signal(syscall.SIGCONT)
	n.awaitRows(1, "event~gap", "span_s=0")
	tracker.stop()
	for _, r := range n.log() {
		end, start := r.micros("unix_time_s"), r.micros("unix_time_s")-r.micros("span_s")
		if end > stopped.Add(time.Second).UnixMicro() && start < continued.Add(-time.Second/2).UnixMicro() {
			t.Errorf("this row covers time in which nothing was polled: %v", r)
		}
	}
	tracker.wantSaid(0, "is lost")
}

func TestEndOfDaylightSavingIsNoGap(t *testing.T) {
	n := newNode(t)
	// A zone file whose one change, an hour back, falls into the virtual run.
	change := time.Date(2026, time.April, 14, 9, 40, 0, 0, time.FixedZone("", 7200))
	zone := append([]byte("TZif"), make([]byte, 16)...)
	for _, word := range []int64{0, 0, 0, 1, 2, 4, change.Unix()} {
		zone = binary.BigEndian.AppendUint32(zone, uint32(word))
	}
	zone = append(zone, "\x01"+"\x00\x00\x1c\x20\x00\x00"+"\x00\x00\x0e\x10\x00\x02"+"S\x00W\x00"...)
	n.must(os.WriteFile(n.path("zone"), zone, 0o666))
	n.env = []string{"TZ=" + n.path("zone")}
	n.tracker("--simulate", "-d", "80m", "-g", "15", "-o", "log.csv").wantExit(0)

	rows := n.read("log.csv")
	var offsets []time.Duration
	for i, r := range rows {
		local, err := time.Parse(csvlog.TimeLayout, r["time_stamp"])
		n.must(err)
		offsets = append(offsets, local.Sub(time.UnixMicro(r.micros("unix_time_s"))))
		if i > 0 && r.micros("unix_time_s")-r.micros("span_s") != rows[i-1].micros("unix_time_s") || strings.Contains(r["event"], "clock") {
			t.Errorf("a break at %v", r)
		}
	}
	if got := slices.Compact(offsets); !slices.Equal(got, []time.Duration{2 * time.Hour, time.Hour}) {
		t.Errorf("the offsets are %v", got)
	}
}
