package host

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"gputrack/internal/tracker/proc"
)

const mib = 1 << 20

// fakeNode is a made-up /proc and /sys/fs/cgroup. The tracker is process 50, and the node has 64 GiB.
type fakeNode struct {
	*testing.T
	root    string
	cgroups string // of the processes that are added
}

type fakeProcess struct {
	pid, parent                    int
	ticks, childrenTicks           int
	anonMiB, sharedMiB             int
	read, storageRead, majorFaults int
	old, hiddenIO, fork            bool
	state                          string // It is "S" if it is empty.
}

func newFakeNode(t *testing.T, cgroups string) *fakeNode {
	n := &fakeNode{T: t, root: t.TempDir(), cgroups: cgroups}
	n.add(fakeProcess{pid: 50, parent: 1})
	must(n.T, os.Symlink("50", n.root+"/proc/self"))
	mounts := "40 36 0:36 / ROOT/unified rw - cgroup2 cgroup2 rw\n41 36 0:37 / ROOT/memory rw - cgroup cgroup rw,memory\n" +
		"42 36 0:38 / ROOT/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
	n.write("proc/50/mountinfo", strings.ReplaceAll(mounts, "ROOT", n.root))
	n.write("proc/meminfo", "MemTotal: 67108864 kB\n")
	return n
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write takes names and texts in turn.
func (n *fakeNode) write(files ...string) {
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(n.root, files[i])
		must(n.T, os.MkdirAll(filepath.Dir(path), 0o777))
		must(n.T, os.WriteFile(path, []byte(files[i+1]), 0o666))
	}
}

func (n *fakeNode) add(p fakeProcess) {
	start := math.MaxInt32*1000 + p.pid
	if p.old {
		start = 1
	}
	name := "sim"
	if p.pid == 50 {
		name = "tracker"
	}
	flags := 0
	if p.fork {
		flags = 0x40
	}
	const stat = "%d (%s) %s %d 0 0 0 0 %d 0 0 %d 0 %d 0 %d 0 0 0 1 0 %d 0 %d"
	const io = "rchar: %d\nwchar: 0\nsyscr: 0\nsyscw: 0\nread_bytes: %d\nwrite_bytes: 0\ncancelled_write_bytes: 0\n"
	anonPages := p.anonMiB * mib / os.Getpagesize()
	nonAnonPages := 99999 + p.sharedMiB*mib/os.Getpagesize()
	resident := anonPages + nonAnonPages
	fields := fmt.Sprintf(stat, p.pid, name, cmp.Or(p.state, "S"), p.parent, flags, p.majorFaults, p.ticks, p.childrenTicks, start, resident)

	dir := fmt.Sprint("proc/", p.pid)
	n.write(dir+"/stat", fields+strings.Repeat(" 0", 28)+"\n")
	n.write(dir+"/statm", fmt.Sprintf("0 %d %d 0 0 0 0\n", resident, nonAnonPages))
	n.write(dir+"/status", fmt.Sprintf("RssShmem:\t%d kB\n", 1024*p.sharedMiB))
	n.write(dir+"/cgroup", n.cgroups)
	n.write(dir+"/io", fmt.Sprintf(io, p.read, p.storageRead))
	if p.hiddenIO {
		n.remove(dir + "/io")
	}
}

func (n *fakeNode) remove(path string) { must(n.T, os.RemoveAll(filepath.Join(n.root, path))) }

// monitor follows the job, or else the tree under a process.
func (n *fakeNode) monitor(root int) *Monitor {
	table, err := proc.NewTable(n.root + "/proc")
	must(n.T, err)
	tree, extent := table.FollowJob(), WholeJob
	if root != 0 {
		extent = PartOfJob
		tree, err = table.Follow(root)
		must(n.T, err)
	}
	m := New(table, tree, extent)
	// A made-up PID may be that of a real process.
	m.openClocks = func([]int) taskClocks { return nil }
	return m
}

func (n *fakeNode) want(what string, got, want float64) {
	n.Helper()
	if math.Abs(got-want) > 1e-9 || math.IsNaN(got) != math.IsNaN(want) {
		n.Errorf("%s: %v, want %v", what, got, want)
	}
}

// wantUnavailable expects the text in Unavailable, or nothing there if it is empty.
func (n *fakeNode) wantUnavailable(r Reading, text string) {
	n.Helper()
	unexpected := text == "" && r.Unavailable != ""
	if unexpected || !strings.Contains(r.Unavailable, text) {
		n.Errorf("unavailable is %q, want %q", r.Unavailable, text)
	}
}

func TestJobsCgroup(t *testing.T) {
	const v1, v2 = "/slurm/uid_7/job_42", "/system.slice/slurmstepd.scope/job_42"
	for name, c := range map[string]struct {
		cgroups       string
		before, after []string
	}{
		"version 1": {
			"4:memory:" + v1 + "/step_batch\n3:cpu,cpuacct:" + v1 + "/step_batch\n0::/\n",
			[]string{
				"memory" + v1 + "/memory.stat",
				"cache 99\nactive_anon 1\ntotal_inactive_anon 1048576\ntotal_active_anon 2097152\ntotal_unevictable 1048576\n",
				"memory" + v1 + "/memory.limit_in_bytes", "9223372036854771712\n",
				"memory/slurm/uid_7/memory.limit_in_bytes", "8388608\n",
				"memory" + v1 + "/memory.oom_control", "under_oom 0\noom_kill 0\n",
				"memory" + v1 + "/step_0/memory.oom_control", "oom_kill 3\n",
				"cpu" + v1 + "/cpuacct.usage", "1000000000\n",
				"cpu" + v1 + "/cpu.cfs_quota_us", "50000\n", "cpu" + v1 + "/cpu.cfs_period_us", "100000\n",
				"cpu/cpu.cfs_quota_us", "-1\n", "cpu/cpu.cfs_period_us", "100000\n",
			},
			[]string{"cpu" + v1 + "/cpuacct.usage", "8500000000\n", "memory" + v1 + "/step_1/task_0/memory.oom_control", "oom_kill 1\n"},
		},
		"version 2": {
			"0::" + v2 + "/step_batch/user/task_0\n",
			[]string{
				"unified" + v2 + "/memory.stat", "file 99\ninactive_anon 1048576\nactive_anon 2097152\nunevictable 1048576\n",
				"unified" + v2 + "/memory.max", "8388608\n", "unified/system.slice/memory.max", "max\n",
				"unified" + v2 + "/memory.events", "oom 4\noom_kill 3\n", "unified" + v2 + "/cpu.stat", "usage_usec 1000000\n",
				"unified" + v2 + "/cpu.max", "max 100000\n", "unified/system.slice/cpu.max", "50000 100000\n",
			},
			[]string{"unified" + v2 + "/cpu.stat", "usage_usec 8500000\n", "unified" + v2 + "/memory.events", "oom 9\noom_kill 4\n"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := newFakeNode(t, c.cgroups)
			n.write(c.before...)
			worker := fakeProcess{pid: os.Getpid(), parent: 1, anonMiB: 100} // a real one, for its affinity
			n.add(worker)
			n.cgroups = strings.ReplaceAll(c.cgroups, "job_42", "job_43")
			n.add(fakeProcess{pid: 1 << 23, parent: 1})
			m := n.monitor(0)
			if m.Read().OOMKill {
				t.Error("a kill from before the start is reported")
			}
			n.write(c.after...)
			n.add(fakeProcess{pid: 1 << 23, parent: 1, read: 999})
			n.cgroups, worker.read = c.cgroups, 700
			n.add(worker)
			want := Reading{CPUSeconds: 7.5, ReadBytes: 700, OOMKill: true, CoresAllowed: 0.5, MemoryBytes: 4 * mib, LimitBytes: 8 * mib}
			if got := m.Read(); got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
			n.remove("memory" + v1 + "/step_0")
			if m.Read().OOMKill {
				t.Error("a kill is reported again")
			}
		})
	}
}

func TestCommandHasTheJobsCgroupUntilOtherWorkTurnsUp(t *testing.T) {
	const job = "/slurmstepd.scope/job_42"
	n := newFakeNode(t, "0::"+job+"/step_batch\n")
	n.write("unified"+job+"/memory.stat", fmt.Sprintf("inactive_anon 0\nactive_anon %d\nunevictable 0\n", 900*mib))
	n.add(fakeProcess{pid: 60, parent: 1, anonMiB: 100})
	m := n.monitor(60)
	n.want("the memory while it is alone", m.Read().MemoryBytes, 900*mib)
	n.add(fakeProcess{pid: 70, parent: 1, anonMiB: 700})
	n.want("the memory beside another command", m.Read().MemoryBytes, 100*mib)
}

func TestJobWhoseCgroupCountsNothing(t *testing.T) {
	n := newFakeNode(t, "5:freezer:/slurm/uid_7/job_42/step_0\n4:memory:/system.slice/slurmd.service\n")
	n.write("memory/system.slice/slurmd.service/memory.stat", "total_inactive_anon 1\ntotal_active_anon 1\ntotal_unevictable 1\n")
	n.add(fakeProcess{pid: 60, parent: 1, anonMiB: 100})
	m := n.monitor(0)
	m.Read()
	n.add(fakeProcess{pid: 60, parent: 1, anonMiB: 300, sharedMiB: 50, ticks: 250})
	n.add(fakeProcess{pid: 61, parent: 60, anonMiB: 20, sharedMiB: 50})
	r := m.Read()
	n.want("CPU", r.CPUSeconds, 2.5)
	n.want("memory", r.MemoryBytes, 370*mib)
	n.want("limit", r.LimitBytes, 65536*mib)
}

func TestEachSecondOfATreeCountsOnce(t *testing.T) {
	n := newFakeNode(t, "")
	n.add(fakeProcess{pid: 60, parent: 1, ticks: 9000})
	m := n.monitor(60)
	for _, step := range []struct {
		what    string
		ended   []int
		running []fakeProcess
		seconds float64
	}{
		{what: "the first look"},
		{"a child and a grandchild", nil, []fakeProcess{{pid: 61, parent: 60, ticks: 100}, {pid: 62, parent: 61, ticks: 200}}, 3},
		{"both are reaped", []int{61, 62}, []fakeProcess{{pid: 60, parent: 1, ticks: 9000, childrenTicks: 350}}, 0.5},
		{"a child between two looks", nil, []fakeProcess{{pid: 60, parent: 1, ticks: 9000, childrenTicks: 450}}, 1},
		{"two more", nil, []fakeProcess{{pid: 63, parent: 60, ticks: 500}, {pid: 64, parent: 60, ticks: 100}}, 6},
		{"one ends just after its parent is read", []int{63}, nil, 0},
		{"and is reaped", nil, []fakeProcess{{pid: 60, parent: 1, ticks: 9000, childrenTicks: 960}}, 0.1},
		{"the other is orphaned", nil, []fakeProcess{{pid: 64, parent: 1, ticks: 200}}, 1},
		{"init reaps it", []int{64}, []fakeProcess{{pid: 60, parent: 1, ticks: 9100, childrenTicks: 960}}, 1},
		{"an old process joins", nil, []fakeProcess{{pid: 65, parent: 60, ticks: 7777, old: true}}, 0},
		{"nothing is left", []int{60, 65}, nil, math.NaN()},
	} {
		for _, pid := range step.ended {
			n.remove(fmt.Sprint("proc/", pid))
		}
		for _, p := range step.running {
			n.add(p)
		}
		n.want(step.what, m.Read().CPUSeconds, step.seconds)
	}
}

func TestEachByteOfAChildCountsOnce(t *testing.T) {
	type look []fakeProcess // Those that are left out are gone.
	idle := fakeProcess{pid: 60, parent: 1}
	shell := fakeProcess{pid: 61, parent: 60}
	zombie := fakeProcess{pid: 61, parent: 60, childrenTicks: 5, state: "Z", hiddenIO: true}
	for name, looks := range map[string][]look{
		"its parent is a zombie for a while":      {{idle, zombie}, {idle, zombie}, {idle, zombie}},
		"each ends just after its parent is read": {{idle, shell}, {idle}},
		"it is being reaped":                      {{idle, shell, {pid: 62, state: "X", hiddenIO: true}}},
	} {
		t.Run(name, func(t *testing.T) {
			n := newFakeNode(t, "")
			n.add(idle)
			m := n.monitor(60)
			m.Read()
			first := look{idle, shell, {pid: 62, parent: 61, read: 100}}
			last := look{{pid: 60, parent: 1, childrenTicks: 5, read: 500}}
			var bytes float64
			for _, processes := range slices.Concat([]look{first}, looks, []look{last}) {
				n.remove("proc/61")
				n.remove("proc/62")
				for _, p := range processes {
					n.add(p)
				}
				bytes += m.Read().ReadBytes
			}
			n.want("the bytes", bytes, 500)
		})
	}
}

func TestParentThatWaitsBetweenTheReadsOfItsFiles(t *testing.T) {
	n := newFakeNode(t, "")
	n.add(fakeProcess{pid: 60, parent: 1})
	m := n.monitor(60)
	m.Read()
	n.add(fakeProcess{pid: 61, parent: 60, read: 100})
	n.want("the child's first bytes", m.Read().ReadBytes, 100)

	// A pipe in place of the file of bytes holds the look up after it has read the parent's stat.
	n.remove("proc/61")
	n.remove("proc/60/io")
	must(t, unix.Mkfifo(n.root+"/proc/60/io", 0o666))
	reading := make(chan Reading)
	go func() { reading <- m.Read() }()
	pipe, err := os.OpenFile(n.root+"/proc/60/io", os.O_WRONLY, 0)
	must(t, err)
	n.remove("proc/60/io")
	n.add(fakeProcess{pid: 60, parent: 1, childrenTicks: 5, read: 500})
	fmt.Fprint(pipe, "rchar: 500 wchar: 0 read_bytes: 0 write_bytes: 0")
	pipe.Close()
	n.want("the rest of them", (<-reading).ReadBytes, 400)
	n.want("the look after", m.Read().ReadBytes, 0)
}

func TestHiddenBytesAreUnknownIfTheyMatter(t *testing.T) {
	n := newFakeNode(t, "")
	n.add(fakeProcess{pid: 60, parent: 1})
	n.add(fakeProcess{pid: 61, parent: 60, hiddenIO: true})
	m := n.monitor(60)
	m.Read()
	n.add(fakeProcess{pid: 60, parent: 1, read: 5})
	n.want("beside an idle process", m.Read().ReadBytes, 5)
	n.add(fakeProcess{pid: 61, parent: 60, hiddenIO: true, ticks: 100})
	n.want("beside a busy one", m.Read().ReadBytes, math.NaN())
}

func TestUnwaitedChildWithoutPerfEvents(t *testing.T) {
	n := newFakeNode(t, "")
	n.add(fakeProcess{pid: 60, parent: 1})
	m := n.monitor(60)
	m.Read()
	n.add(fakeProcess{pid: 61, parent: 60, ticks: 200, read: 900})
	n.want("the first child", m.Read().CPUSeconds, 2)

	// Its parent's counters do not rise when it ends, so there is nothing to take back.
	n.remove("proc/61")
	n.add(fakeProcess{pid: 62, parent: 60, ticks: 100, read: 300})
	r := m.Read()
	n.want("the second child", r.CPUSeconds, 1)
	n.want("its bytes", r.ReadBytes, 300)
	n.wantUnavailable(r, "")
	n.add(fakeProcess{pid: 62, parent: 60, ticks: 200, read: 300})
	r = m.Read()
	n.want("the rest of it", r.CPUSeconds, 1)
	n.wantUnavailable(r, "nobody waits for")
}

func TestTaskClocksAddToTheCensusWithoutStolenTime(t *testing.T) {
	n := newFakeNode(t, "")
	n.write("proc/stat", "cpu 100 0 100 9000 0 0 0 50 0 0\n")
	n.add(fakeProcess{pid: 60, parent: 1})
	clock, kernel, err := os.Pipe()
	must(t, err)
	defer kernel.Close()
	m := n.monitor(60)
	m.openClocks = func([]int) taskClocks { return taskClocks{clock} }
	m.Read()
	look := func(clocked time.Duration) float64 {
		must(t, binary.Write(kernel, binary.NativeEndian, clocked))
		return m.Read().CPUSeconds
	}

	n.add(fakeProcess{pid: 60, parent: 1, ticks: 100})
	n.want("a second that both have", look(time.Second), 1)
	n.want("two that only the clock has", look(3*time.Second), 2)
	// Since the start, the node has worked for 8 s and has lost 2 s.
	n.write("proc/stat", "cpu 700 100 200 9000 0 0 0 250 0 0\n")
	n.add(fakeProcess{pid: 60, parent: 1, ticks: 200})
	n.want("one that took two", look(5*time.Second), 1)
}

func TestReadsThroughMappings(t *testing.T) {
	n := newFakeNode(t, "")
	loader := fakeProcess{pid: 60, parent: 1}
	n.add(loader)
	m := n.monitor(60)
	m.Read()
	for _, step := range []struct {
		what                         string
		callsMiB, storageMiB, faults int
		wantMiB                      float64
		unavailable                  string
	}{
		{what: "calls that the cache serves", callsMiB: 900, wantMiB: 900},
		{what: "a mapped file after them", storageMiB: 200, faults: 1600, wantMiB: 200},
		{what: "calls that go to the disk", callsMiB: 50, storageMiB: 50, wantMiB: 50},
		{what: "a file system that does not count", faults: 1600, wantMiB: math.NaN(), unavailable: "mmap"},
		{what: "few of its pages beside many calls", callsMiB: 900, faults: 200, wantMiB: 900},
	} {
		loader.read += step.callsMiB * mib
		loader.storageRead += step.storageMiB * mib
		loader.majorFaults += step.faults
		n.add(loader)
		r := m.Read()
		n.want(step.what, r.ReadBytes/mib, step.wantMiB)
		n.wantUnavailable(r, step.unavailable)
	}
}

// box makes a node whose command, process 60, has 900 MiB in a cgroup that holds 1,500.
func box(t *testing.T, dir, limit string) *fakeNode {
	n := newFakeNode(t, "0::"+dir+"\n")
	dir = "unified" + dir
	n.write(dir+"/cgroup.procs", "50\n60\n")
	n.write(dir+"/memory.events", "oom_kill 0\n")
	n.write(dir+"/memory.max", limit)
	n.write(dir+"/memory.stat", fmt.Sprintf("inactive_anon 0\nactive_anon %d\nunevictable 0\n", 1500*mib))
	n.add(fakeProcess{pid: 50, parent: 1, anonMiB: 10})
	n.add(fakeProcess{pid: 60, parent: 1, anonMiB: 900})
	return n
}

func TestCgroupThatIsNoBatchJobs(t *testing.T) {
	const limit = "2147483648"
	for _, c := range []struct {
		name, dir, limit, pids string
		memoryMiB, limitMiB    float64
		oomKill                bool
	}{
		{"a container with files in /dev/shm", "/", "max", "50 60", 1490, 65536, true},
		{"one that sees the host's cgroups", "/box", limit, "50 60", 1490, 2048, true},
		{"one with an idle shell", "/", limit, "50 60 70", 1485, 2048, true},
		{"one with another job", "/", limit, "50 60 71", 900, 2048, false},
		{"one that the command has left", "/box", limit, "50 70", 900, 2048, false},
		{"one with processes out of sight", "/box", limit, "0 50 60", 900, 2048, false},
		{"a login session", "/box", "max", "50 60", 900, 65536, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			n := box(t, c.dir, c.limit)
			n.write("unified"+c.dir+"/cgroup.procs", c.pids)
			n.add(fakeProcess{pid: 70, parent: 1, anonMiB: 5})
			n.add(fakeProcess{pid: 71, parent: 1, anonMiB: 100, sharedMiB: 400})
			m := n.monitor(60)
			m.Read()
			n.write("unified"+c.dir+"/memory.events", "oom_kill 1\n")
			r := m.Read()
			n.want("memory", r.MemoryBytes/mib, c.memoryMiB)
			n.want("limit", r.LimitBytes/mib, c.limitMiB)
			if r.OOMKill != c.oomKill {
				t.Errorf("OOMKill is %v", r.OOMKill)
			}
		})
	}
}

func TestThrottlingLimit(t *testing.T) {
	n := box(t, "/user/box", "4294967296")
	n.write("unified/user/box/memory.high", "max")
	m := n.monitor(60)
	n.want("without one", m.Read().LimitBytes/mib, 4096)
	n.write("unified/user/memory.high", "2147483648")
	n.want("with one above", m.Read().LimitBytes/mib, 2048)
}

func TestTrackerThatWouldDieWithTheJob(t *testing.T) {
	for _, c := range []struct{ group, commandsCgroup, unavailable string }{
		{"/pod/box", "/pod/box", "memory.oom.group"},
		{"/pod", "/pod/other", "memory.oom.group"},
		{"/pod/box", "/pod/other", ""},
		{"/pod/other", "/pod/other", ""},
	} {
		n := box(t, "/pod/box", "max")
		n.write("unified/memory.oom.group", "0")
		n.write("unified"+c.group+"/memory.oom.group", "1")
		n.write("proc/60/cgroup", "0::"+c.commandsCgroup+"\n")
		n.wantUnavailable(n.monitor(60).Read(), c.unavailable)
	}
}

func TestMemoryWithoutPageTables(t *testing.T) {
	marks := kernelMarksExclusivePages
	kernelMarksExclusivePages = func() bool { return false }
	defer func() { kernelMarksExclusivePages = marks }()

	n := newFakeNode(t, "")
	n.add(fakeProcess{pid: 60, parent: 1, anonMiB: 300, sharedMiB: 200, old: true})
	n.add(fakeProcess{pid: 61, parent: 60, anonMiB: 2, fork: true, old: true})
	m := n.monitor(60)
	n.want("with little that could be shared", m.Read().MemoryBytes/mib, 500)
	n.add(fakeProcess{pid: 62, parent: 60, anonMiB: 310, fork: true, old: true})
	r := m.Read()
	n.want("with a large fork", r.MemoryBytes, math.NaN())
	n.wantUnavailable(r, "host memory")
}

// A child between vfork and exec is in its parent's address space, where all
// pages are mapped once. A survey would count them a second time.
func TestNoSurveyBetweenVforkAndExec(t *testing.T) {
	n := newFakeNode(t, "")
	n.add(fakeProcess{pid: 60, parent: 1, anonMiB: 300, old: true})
	n.add(fakeProcess{pid: 61, parent: 60, anonMiB: 300, fork: true, old: true})
	n.add(fakeProcess{pid: 62, parent: 60, anonMiB: 299, fork: true})
	m := n.monitor(60)
	n.want("memory", m.Read().MemoryBytes/mib, 300)
	n.want("the credit for surveys", m.estimator.credit, maxCredit)
}
