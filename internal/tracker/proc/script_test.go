package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"gputrack/internal/tracker/proc/job"
)

// unreal is above every PID of this machine, so that the kernel knows no session for it.
const unreal = 1 << 23

// withTracker returns a made-up /proc in which process 50 is as given.
func withTracker(t *testing.T, tracker fakeProcess, others ...fakeProcess) (fakeProc, *Table) {
	f, _ := newFakeProc(t, "/")
	tracker.pid, tracker.name = 50, "tracker"
	f.add(tracker)
	for _, p := range others {
		f.add(p)
	}
	table, err := NewTable(f.root)
	f.must(err)
	return f, table
}

func TestWhichShellsHavePutTheTrackerInTheBackground(t *testing.T) {
	type signals = []syscall.Signal
	const shell = 40
	earlier := fakeProcess{pid: unreal, parent: shell, start: 400}
	later := fakeProcess{pid: unreal, parent: shell, start: 600}
	reader := fakeProcess{pid: unreal, parent: shell, start: 600, links: map[string]string{"fd/0": "pipe:[9]"}}
	for name, c := range map[string]struct {
		inherited    Inheritance
		input        string
		shellIgnores signals
		siblings     []fakeProcess
		want         string
	}{
		"in the foreground":        {want: "none"},
		"it ignores SIGINT":        {inherited: Inheritance{IgnoresInterrupt: true}, want: "busy=false detached=false"},
		"it reads /dev/null":       {input: os.DevNull, want: "busy=false detached=false"},
		"at a prompt":              {input: os.DevNull, shellIgnores: signals{syscall.SIGTSTP}, want: "none"},
		"a later command runs":     {siblings: []fakeProcess{later}, want: "busy=true detached=false"},
		"an earlier command runs":  {siblings: []fakeProcess{earlier}, want: "none"},
		"its output is piped":      {siblings: []fakeProcess{reader}, want: "none"},
		"the shell ignores SIGINT": {inherited: Inheritance{IgnoresInterrupt: true}, shellIgnores: signals{syscall.SIGINT}, want: "none"},
		"nohup for the tracker":    {inherited: Inheritance{true, true}, want: "busy=false detached=true"},
		"nohup for the script":     {inherited: Inheritance{true, true}, shellIgnores: signals{syscall.SIGHUP}, want: "busy=false detached=false"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tracker := fakeProcess{parent: shell, start: 500, links: map[string]string{"fd/1": "pipe:[9]"}}
			if c.input != "" {
				tracker.links["fd/0"] = c.input
			}
			script := fakeProcess{pid: shell, start: 300, group: shell, terminal: 1, ignored: c.shellIgnores}
			script.links = map[string]string{"exe": "/bin/bash"}
			_, table := withTracker(t, tracker, append(c.siblings, script)...)
			s := table.FindScript(c.inherited)
			got := "none"
			if s != nil {
				got = fmt.Sprintf("busy=%v detached=%v", s.Busy, s.Detached)
				if s.Shell != (ID{shell, 300}) || s.Group != shell || s.Since != 300 || s.TrackerSince != 500 {
					t.Errorf("the script is %+v", s)
				}
			}
			if got != c.want {
				t.Errorf("%s, want %s", got, c.want)
			}
		})
	}
}

func TestEndedScriptIsKnownByItsGroupAndItsTime(t *testing.T) {
	_, table := withTracker(t, fakeProcess{parent: 1, group: 40, start: 500},
		fakeProcess{pid: 60, parent: 1, group: 40, start: 510, ignored: []syscall.Signal{syscall.SIGHUP}},
		fakeProcess{pid: 61, parent: 1, group: 40, start: 300},
		fakeProcess{pid: 62, parent: 1, group: 40, start: 299},
		fakeProcess{pid: 63, parent: 1, group: 41, start: 510},
		fakeProcess{pid: 64, parent: 63, group: 40, start: 520},
	)
	s := table.FindScript(Inheritance{IgnoresInterrupt: true, IgnoresHangup: true})
	// Since its work ignores SIGHUP too, nohup was for the whole script.
	if want := (Script{Group: 40, Since: 300, TrackerSince: 500}); s == nil || *s != want {
		t.Fatalf("the script is %+v, want %+v", s, want)
	}
	tree := table.FollowScript(s)
	for pid, want := range map[int]bool{60: true, 61: true, 62: false, 63: false, 64: false} {
		if tree.Contains(pid) != want {
			t.Errorf("process %d is the script's: %v", pid, !want)
		}
	}
}

func TestDaemonIsOwnOnlyIfAllFits(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*fakeProcess)
		want   bool
	}{
		"all fits":            {func(*fakeProcess) {}, true},
		"a directory below":   {func(p *fakeProcess) { p.links["cwd"] = "/run/a" }, true},
		"adopted by systemd":  {func(p *fakeProcess) { p.parent = 30 }, true},
		"a directory beside":  {func(p *fakeProcess) { p.links["cwd"] = "/run2" }, false},
		"it has a parent":     {func(p *fakeProcess) { p.parent = 31 }, false},
		"another user's":      {func(p *fakeProcess) { p.own = false }, false},
		"a cgroup of its own": {func(p *fakeProcess) { p.cgroup = "/service" }, false},
		"another tracker":     {func(p *fakeProcess) { p.name = "tracker" }, false},
	} {
		daemon := fakeProcess{pid: 60, parent: 1, own: true, links: map[string]string{"cwd": "/run"}}
		c.change(&daemon)
		_, table := withTracker(t, fakeProcess{links: map[string]string{"cwd": "/run"}},
			daemon, fakeProcess{pid: 30, name: "systemd"}, fakeProcess{pid: 31})
		m, _ := table.member(60)
		if table.isOwnDaemon(m) != c.want {
			t.Errorf("%s: the daemon is the script's: %v", name, !c.want)
		}
	}
}

func TestScriptOnlyWaitsWhenNoChildWorksOrHasJustEnded(t *testing.T) {
	shell := fakeProcess{pid: 40, start: 1, waitsIn: "do_wait"}
	f, table := withTracker(t, fakeProcess{parent: 40}, shell, fakeProcess{pid: 60, parent: 40, start: 2})
	waiting := table.WatchWaiting(&Script{Shell: ID{40, 1}})
	if waiting.OnlyWaits() || waiting.WasBusy() {
		t.Error("a script with a child at work only waits, or has reaped it")
	}
	f.add(fakeProcess{pid: 60, parent: 1, start: 2})
	shell.reaped = 99
	f.add(shell)
	if !waiting.OnlyWaits() || !waiting.WasBusy() {
		t.Error("an orphan holds up a script that has reaped its last child")
	}
	shell.waitsIn = "pipe_read"
	f.add(shell)
	if waiting.OnlyWaits() {
		t.Error("a script that reads a pipe only waits")
	}
}

func TestHoleAmongThePIDsTellsOfAnEndedProcess(t *testing.T) {
	f, table := withTracker(t, fakeProcess{}, fakeProcess{pid: 51}, fakeProcess{pid: 53})
	dir := filepath.Join(f.root, "sys/kernel")
	f.must(os.MkdirAll(dir, 0o777))
	for newest, want := range map[string]bool{"50\n": false, "51\n": false, "52\n": true, "53\n": true, "7\n": true, "": true} {
		f.must(os.WriteFile(filepath.Join(dir, "ns_last_pid"), []byte(newest), 0o666))
		if table.anyEndedSince(50) != want {
			t.Errorf("with the newest PID %q, one may have ended: %v", newest, !want)
		}
	}
}

func TestEndsOfAPipe(t *testing.T) {
	for files, want := range map[[2]string]bool{
		{"pipe:[9]", "pipe:[9]"}:     true,
		{"pipe:[9]", "pipe:[8]"}:     false,
		{"socket:[9]", "socket:[8]"}: true,
		{"socket:[8]", "socket:[9]"}: true,
		{"socket:[9]", "socket:[9]"}: false,
		{"socket:[1]", ""}:           false,
		{"/dev/null", "/dev/null"}:   false,
	} {
		if arePipeEnds(files[0], files[1]) != want {
			t.Errorf("%q are the ends of a pipe: %v", files, !want)
		}
	}
}

func TestOwnerOfARankIsTheNearestAncestorThatIsNoRank(t *testing.T) {
	const grandparent, parent, root = 10, 20, 30
	wrapper := fakeProcess{environ: "PMI_RANK=0"}
	prompt := fakeProcess{environ: "PMI_RANK=0", terminal: 1, ignored: []syscall.Signal{syscall.SIGTSTP}}
	for name, c := range map[string]struct {
		grandparent, parent fakeProcess
		tasks, want         int
	}{
		"a launcher of any name":      {want: parent},
		"a wrapper in between":        {parent: wrapper, want: grandparent},
		"a launcher with a rank":      {parent: fakeProcess{name: "orted", environ: "PMI_RANK=0"}, want: parent},
		"a shell at a prompt":         {parent: prompt, want: root},
		"a hidden launcher":           {parent: fakeProcess{hidden: true}, want: parent},
		"nothing but ranks":           {grandparent: wrapper, parent: wrapper, want: root},
		"the only task of its launch": {tasks: 1, want: root},
	} {
		c.grandparent.pid = grandparent
		c.parent.pid, c.parent.parent = parent, grandparent
		f, table := withTracker(t, fakeProcess{}, c.grandparent, c.parent, fakeProcess{pid: root, parent: parent})
		command, err := table.Command(root, job.Job{Rank: "0", Tasks: c.tasks})
		f.must(err)
		if command.Owner.PID != c.want || command.IsRank() != (c.want != root) {
			t.Errorf("%s: the owner is %d, want %d", name, command.Owner.PID, c.want)
		}
	}
}

// With --export=NONE, nothing of the command's environment reaches a step.
func TestStepIsTheCommandsIfItsSrunIs(t *testing.T) {
	f, table := withTracker(t, fakeProcess{},
		fakeProcess{pid: 20, start: 100},
		fakeProcess{pid: unreal, parent: 20, name: "srun", links: map[string]string{"fd/5": "socket:[701]"}},
		fakeProcess{pid: unreal + 1, parent: 1, name: "srun", links: map[string]string{"fd/5": "socket:[702]"}},
		fakeProcess{pid: 60, start: 200, environ: "SLURM_JOB_ID=42 SLURM_STEP_ID=1 SLURM_SRUN_COMM_PORT=4097"},
		fakeProcess{pid: 61, start: 200, environ: "SLURM_JOB_ID=42 SLURM_STEP_ID=2 SLURM_SRUN_COMM_PORT=4098"},
		fakeProcess{pid: 62, start: 99, environ: "SLURM_JOB_ID=42 SLURM_STEP_ID=0 SLURM_SRUN_COMM_PORT=4097"},
	)
	const socket = "0: 00000000:%X 00000000:0000 0A 00000000:00000000 00:00000000 00000000 0 0 %d 1 0 100 0 0 10 0\n"
	sockets := "heading\n" + fmt.Sprintf(socket, 4097, 701) + fmt.Sprintf(socket, 4098, 702)
	f.must(os.Mkdir(filepath.Join(f.root, "net"), 0o777))
	f.must(os.WriteFile(filepath.Join(f.root, "net/tcp"), []byte(sockets), 0o666))
	command, err := table.Command(20, job.Job{ID: "42"})
	f.must(err)
	tree := table.FollowCommand(command, "MARKS=ours")
	for pid, want := range map[int]bool{60: true, 61: false, 62: false} {
		if tree.Contains(pid) != want {
			t.Errorf("process %d is the command's: %v", pid, !want)
		}
	}
}

func TestJobsScriptIsTheOutermostProcessOfItsStep(t *testing.T) {
	const inJob = "SLURM_JOB_ID=42"
	for name, c := range map[string]struct {
		tracker fakeProcess
		step    string
		want    int
	}{
		"below a helper":         {tracker: fakeProcess{parent: 30}, want: 20},
		"after the helper's end": {tracker: fakeProcess{parent: 1, group: 30}, want: 20},
		"in a step":              {tracker: fakeProcess{parent: 40}, step: "0", want: 40},
		"outside the job":        {tracker: fakeProcess{parent: 10, group: 10}},
	} {
		_, table := withTracker(t, c.tracker,
			fakeProcess{pid: 10, name: "slurmstepd"},
			fakeProcess{pid: 20, parent: 10, environ: inJob},
			fakeProcess{pid: 30, parent: 20, environ: inJob},
			fakeProcess{pid: 40, parent: 30, environ: inJob + " SLURM_STEP_ID=0"},
		)
		script, found := table.JobScript(job.Job{ID: "42", Step: c.step})
		if script.PID != c.want || found != (c.want != 0) {
			t.Errorf("%s: the script is %d, want %d", name, script.PID, c.want)
		}
	}
}
