package host

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gputrack/internal/proc"
)

const mib = 1 << 20

// fakeNode is a made-up /proc and /sys/fs/cgroup. The tracker is process 50, and the node has 64 GiB.
type fakeNode struct {
	*testing.T
	root    string
	cgroups string // of the processes that are added
}

type fakeProcess struct {
	pid, parent              int
	ticks, childrenTicks     int
	read, anonMiB, sharedMiB int
	old, hiddenIO            bool
}

func newFakeNode(t *testing.T, cgroups string) *fakeNode {
	n := &fakeNode{t, t.TempDir(), cgroups}
	n.add(fakeProcess{pid: 50, parent: 1})
	n.must(os.Symlink("50", n.root+"/proc/self"))
	mounts := "40 36 0:36 / ROOT/unified rw - cgroup2 cgroup2 rw\n41 36 0:37 / ROOT/memory rw - cgroup cgroup rw,memory\n" +
		"42 36 0:38 / ROOT/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
	n.write("proc/50/mountinfo", strings.ReplaceAll(mounts, "ROOT", n.root),
		"proc/meminfo", "MemTotal: 67108864 kB\nActive(anon): 8388608 kB\nInactive(anon): 0 kB\nUnevictable: 0 kB\n")
	return n
}

func (n *fakeNode) must(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

// write takes names and texts in turn.
func (n *fakeNode) write(files ...string) {
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(n.root, files[i])
		n.must(os.MkdirAll(filepath.Dir(path), 0o777))
		n.must(os.WriteFile(path, []byte(files[i+1]), 0o666))
	}
}

func (n *fakeNode) add(p fakeProcess) {
	start, name, dir := math.MaxInt32*1000+p.pid, "sim", fmt.Sprint("proc/", p.pid)
	if p.old {
		start = 1
	}
	if p.pid == 50 {
		name = "tracker"
	}
	n.write(dir+"/stat", fmt.Sprintf("%d (%s) S %d%s %d 0 %d 0 0 0 1 0 %d 0 %d%s\n",
		p.pid, name, p.parent, strings.Repeat(" 0", 9), p.ticks, p.childrenTicks, start, p.anonMiB, strings.Repeat(" 0", 28)),
		dir+"/statm", fmt.Sprintf("0 %d 99999 0 0 0 0\n", 99999+p.anonMiB*mib/os.Getpagesize()),
		dir+"/status", fmt.Sprintf("RssShmem:\t%d kB\n", 1024*p.sharedMiB), dir+"/cgroup", n.cgroups,
		dir+"/io", fmt.Sprintf("rchar: %d\nwchar: 0\nsyscr: 0\nsyscw: 0\nread_bytes: 0\nwrite_bytes: 0\ncancelled_write_bytes: 0\n", p.read))
	if p.hiddenIO {
		n.remove(dir + "/io")
	}
}

func (n *fakeNode) remove(path string) { n.must(os.RemoveAll(filepath.Join(n.root, path))) }

// monitor follows the job, or else the tree under a process.
func (n *fakeNode) monitor(root int) *Monitor {
	table, err := proc.NewTable(n.root + "/proc")
	n.must(err)
	tree := table.FollowJob()
	if root != 0 {
		tree, err = table.Follow(root)
		n.must(err)
	}
	return New(table, tree, root == 0)
}

func (n *fakeNode) want(what string, got, want float64) {
	n.Helper()
	if math.Abs(got-want) > 1e-9 || math.IsNaN(got) != math.IsNaN(want) {
		n.Errorf("%s: %v, want %v", what, got, want)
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
				"memory" + v1 + "/memory.stat", "cache 99\nactive_anon 1\ntotal_inactive_anon 1048576\ntotal_active_anon 2097152\ntotal_unevictable 1048576\n",
				"memory" + v1 + "/memory.limit_in_bytes", "9223372036854771712\n", "memory/slurm/uid_7/memory.limit_in_bytes", "8388608\n",
				"memory" + v1 + "/memory.oom_control", "under_oom 0\noom_kill 0\n", "memory" + v1 + "/step_0/memory.oom_control", "oom_kill 3\n",
				"cpu" + v1 + "/cpuacct.usage", "1000000000\n", "cpu" + v1 + "/cpu.cfs_quota_us", "50000\n", "cpu" + v1 + "/cpu.cfs_period_us", "100000\n",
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

func TestCgroupThatIsNoJobs(t *testing.T) {
	for pids, alone := range map[string]bool{"50\n60\n61\n": true, "50\n60\n61\n70\n": false} {
		n := newFakeNode(t, "0::/box\n")
		n.write("unified/box/cgroup.procs", pids, "unified/box/memory.events", "oom_kill 0\n", "unified/box/memory.max", "2147483648\n",
			"unified/box/memory.stat", "inactive_anon 0\nactive_anon 1073741824\nunevictable 0\n")
		n.add(fakeProcess{pid: 60, parent: 1, anonMiB: 900})
		n.add(fakeProcess{pid: 61, parent: 60, anonMiB: 900})
		n.add(fakeProcess{pid: 70, parent: 1})
		m := n.monitor(60)
		n.want("memory, which the cgroup's bounds", m.Read().MemoryBytes, 1024*mib)
		n.remove("proc/61")
		n.write("unified/box/memory.events", "oom_kill 1\n")
		r := m.Read()
		n.want("memory", r.MemoryBytes, 900*mib)
		n.want("limit", r.LimitBytes, 2048*mib)
		if r.OOMKill != alone {
			t.Errorf("with %q in the cgroup, OOMKill is %v", pids, r.OOMKill)
		}
	}
}
