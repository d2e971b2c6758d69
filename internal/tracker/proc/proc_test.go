package proc

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"gputrack/internal/tracker/proc/job"
)

// fakeProc is a made-up /proc, in which the tracker is process 50.
type fakeProc struct {
	*testing.T
	root string
}

type fakeProcess struct {
	pid, parent, start    int
	name, cgroup, environ string
	hidden                bool // its environment cannot be read
	title                 string
	namespacePIDs         string

	group, session, terminal int
	reaped                   int // These are the page faults of its ended children.
	fork, own                bool
	ignored                  []syscall.Signal
	waitsIn                  string
	links                    map[string]string // These are by name, such as "exe" or "fd/0".
}

func newFakeProc(t *testing.T, ownCgroup string) (fakeProc, *Table) {
	f := fakeProc{t, t.TempDir()}
	f.add(fakeProcess{pid: 50, parent: 1, cgroup: ownCgroup})
	f.must(os.Symlink("50", filepath.Join(f.root, "self")))
	table, err := NewTable(f.root)
	f.must(err)
	return f, table
}

func (f fakeProc) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fakeProc) path(pid int, name string) string {
	return filepath.Join(f.root, fmt.Sprint(pid), name)
}

func (f fakeProc) add(p fakeProcess) {
	f.must(os.MkdirAll(f.path(p.pid, "ns"), 0o777))
	for name, target := range p.links {
		f.must(os.MkdirAll(filepath.Dir(f.path(p.pid, name)), 0o777))
		f.must(os.Symlink(target, f.path(p.pid, name)))
	}
	flags, uid, ignored := 0, 54321, 0
	if p.fork {
		flags = 0x40
	}
	if p.own {
		uid = os.Getuid()
	}
	for _, sig := range p.ignored {
		ignored |= 1 << (sig - 1)
	}
	const stat = "%d (%s) S %d %d %d %d 0 %d 0 %d 0 0 0 0 0 0 0 0 1 0 %d"
	const status = "Uid:\t%d\t%[1]d\t%[1]d\t%[1]d\nNSpid:\t%s\nSigIgn:\t%016x\n"
	fields := fmt.Sprintf(stat, p.pid, cmp.Or(p.name, "sim"), p.parent, p.group, p.session, p.terminal, flags, p.reaped, p.start)
	files := map[string]string{
		"stat":    fields + strings.Repeat(" 0", 30) + "\n",
		"status":  fmt.Sprintf(status, uid, cmp.Or(p.namespacePIDs, fmt.Sprint(p.pid)), ignored),
		"wchan":   p.waitsIn,
		"cgroup":  "0::" + p.cgroup + "\n",
		"cmdline": p.title + "\x00",
	}
	if !p.hidden {
		files["environ"] = strings.Join(strings.Fields("HOME=/ "+p.environ), "\x00") + "\x00"
	}
	for name, text := range files {
		f.must(os.WriteFile(f.path(p.pid, name), []byte(text), 0o666))
	}
}

func TestJobMembership(t *testing.T) {
	const v2 = "/system.slice/n1_slurmstepd.scope/"
	for _, c := range []struct {
		name, own, other, environ, parentEnviron string
		want                                     bool
	}{
		{name: "cgroup v1", own: "/slurm_n1/uid_7/job_42/step_batch", other: "/slurm_n1/uid_7/job_42/step_0/task_1", want: true},
		{name: "cgroup v2", own: v2 + "job_42/step_batch/user/task_0", other: v2 + "job_42/step_3/user/task_special", want: true},
		{name: "the cgroup outranks the environment", own: v2 + "job_42/step_0", other: v2 + "job_421/step_0", environ: "SLURM_JOB_ID=42"},
		{name: "SLUID", own: v2 + "s5K1KKYAYG5D00/step_batch", other: v2 + "s5K1KKYAYG5D00/step_0/user", want: true},
		{name: "another SLUID", own: v2 + "s5K1KKYAYG5D00/step_batch", other: v2 + "s5K1KKYAYG5E00/step_0/user"},
		{name: "PBS", own: "/pbs_jobs.service/jobid/42", other: "/pbs_jobs.service/jobid/42", want: true},
		{name: "PBS under cgroup v2", own: "/pbs_jobs.service/jobs/42.1/1", other: "/pbs_jobs.service/jobs/42.1/3", want: true},
		{name: "another PBS job", own: "/pbs_jobs.service/jobs/42.1/1", other: "/pbs_jobs.service/jobs/421.1/1", environ: "PBS_JOBID=42"},
		{name: "environment", own: "/", other: "/", environ: "SLURM_JOB_ID=42", want: true},
		{name: "launcher's environment", own: "/", other: "/", parentEnviron: "SLURM_JOB_ID=42", want: true},
		{name: "another job", own: "/", other: "/", environ: "SLURM_JOB_ID=43", parentEnviron: "SLURM_JOB_ID=42"},
		{name: "no job", own: v2 + "job_42/step_0", other: "/user.slice"},
	} {
		f, table := newFakeProc(t, c.own)
		table.Job = "42"
		f.add(fakeProcess{pid: 60, parent: 1, environ: c.parentEnviron})
		f.add(fakeProcess{pid: 61, parent: 60, cgroup: c.other, environ: c.environ})
		if got := table.Identify(61); got.InJob != c.want || c.want && got.Job != "42" || got.User != "54321" {
			t.Errorf("%s: %+v", c.name, got)
		}
	}
}

func TestStuckProcessIsStillIdentified(t *testing.T) {
	f, table := newFakeProc(t, "/")
	f.add(fakeProcess{pid: 60, parent: 1})
	// Opening a pipe blocks, as reading a stuck process's memory does.
	f.must(os.Remove(f.path(60, "environ")))
	f.must(syscall.Mkfifo(f.path(60, "environ"), 0o600))
	if got := table.Identify(60); got.Name != "sim" {
		t.Errorf("%+v", got)
	}
}

func TestTreeKeepsOrphansAndNoReusedPID(t *testing.T) {
	f, table := newFakeProc(t, "/")
	f.add(fakeProcess{pid: 60, parent: 1, start: 100})
	f.add(fakeProcess{pid: 61, parent: 60, start: 101})
	tree, err := table.Follow(60)
	f.must(err)
	tree.Alive()

	f.add(fakeProcess{pid: 60, parent: 1, start: 900})
	f.add(fakeProcess{pid: 61, parent: 1, start: 101})
	f.add(fakeProcess{pid: 62, parent: 60, start: 901})
	f.add(fakeProcess{pid: 63, parent: 61, start: 902})
	for pid, want := range map[int]bool{50: false, 60: false, 61: true, 62: false, 63: true} {
		if tree.Contains(pid) != want {
			t.Errorf("Contains(%d) is not %v", pid, want)
		}
	}
	if !tree.Alive() {
		t.Error("the tree ended with its root")
	}
	f.must(os.RemoveAll(f.path(61, "")))
	f.must(os.RemoveAll(f.path(63, "")))
	if tree.Alive() {
		t.Error("a reused PID keeps the tree alive")
	}
}

func TestJobCgroupPath(t *testing.T) {
	for path, want := range map[string]string{
		"/slurm/uid_7/job_42/step_0/task_1": "/slurm/uid_7/job_42",
		"/pbs_jobs.service/jobs/42.1/3":     "/pbs_jobs.service/jobs/42.1",
		"/pbspro.slice/pbspro-42.pbs.slice": "/pbspro.slice/pbspro-42.pbs.slice",
		"/user.slice":                       "",
	} {
		if got := JobCgroupPath(path); got != want {
			t.Errorf("%s gives %q, want %q", path, got, want)
		}
	}
}

func TestOnlyAContainerMakesAnotherUsersProcessMaybeOwn(t *testing.T) {
	f, table := newFakeProc(t, "/user.slice")
	f.add(fakeProcess{pid: 60, parent: 1, cgroup: "/user.slice"})
	f.add(fakeProcess{pid: 61, parent: 1, cgroup: "/system.slice/docker-0af3.scope"})
	f.add(fakeProcess{pid: 62, parent: 1, cgroup: "/user.slice", namespacePIDs: "62\t1"})
	const absent = 63
	for pid, want := range map[int]bool{60: false, 61: true, 62: true, absent: true} {
		if got := table.Identify(pid); got.MaybeOwn != want || got.IsOwn() {
			t.Errorf("%+v", got)
		}
	}
}

// From inside a rootless container, no environment outside it can be read.
func TestRanksInRootlessContainersBelongTogether(t *testing.T) {
	for _, launcher := range []fakeProcess{{name: "slurmstepd", title: "slurmstepd: [42.0]"}, {name: "mpirun"}} {
		f, table := newFakeProc(t, "/")
		launcher.pid, launcher.parent, launcher.hidden = 10, 1, true
		f.add(launcher)
		f.add(fakeProcess{pid: 20, parent: 10, name: "starter", hidden: true})
		f.add(fakeProcess{pid: 21, parent: 20, name: "tracker", environ: "PMIX_RANK=0"})
		f.add(fakeProcess{pid: 30, parent: 10, name: "starter", hidden: true})
		f.add(fakeProcess{pid: 31, parent: 30, hidden: true})
		f.add(fakeProcess{pid: 40, parent: 1, hidden: true})
		command, err := table.Command(21, job.Job{Rank: "0"})
		f.must(err)
		tree := table.FollowLaunch(command, "")
		if !tree.Contains(31) || tree.Contains(40) {
			t.Errorf("under %s, the other rank is tracked: %v, and a stranger: %v", launcher.name, tree.Contains(31), tree.Contains(40))
		}
		table.Job = "42"
		if got := table.Identify(31).InJob; got != (launcher.title != "") {
			t.Errorf("under %s, the other rank is in the job: %v", launcher.name, got)
		}
	}
}

func TestCommandsWorkIsKnownByItsEnvironmentWithinItsJob(t *testing.T) {
	f, table := newFakeProc(t, "/")
	f.add(fakeProcess{pid: 20, parent: 1, start: 100})
	command, err := table.Command(20, job.Job{ID: "42"})
	f.must(err)
	tree := table.FollowCommand(command, "MARKS=ours")
	for i, c := range []struct {
		environ string
		want    bool
	}{
		{"SLURM_JOB_ID=42 SLURM_STEP_ID=0 MARKS=ours", true},
		{"SLURM_JOB_ID=42 SLURM_STEP_ID=1 MARKS=another", false},
		{"SLURM_JOB_ID=42", false},
		{"SLURM_JOB_ID=43 MARKS=ours", false},
	} {
		f.add(fakeProcess{pid: 60 + i, parent: 1, start: 200, environ: c.environ})
		if tree.Contains(60+i) != c.want {
			t.Errorf("with %s, a process is the command's: %v", c.environ, !c.want)
		}
	}
}
