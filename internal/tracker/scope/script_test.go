package scope

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"gputrack/internal/tracker/proc"
	"gputrack/internal/tracker/proc/job"
)

func TestFirstWayToStartThatFitsHolds(t *testing.T) {
	inJob := job.Job{Scheduler: "Slurm", ID: "42"}
	script := &proc.Script{Shell: proc.ID{PID: 1 << 23}}
	detached := &proc.Script{Shell: script.Shell, Detached: true}
	for name, c := range map[string]struct {
		start  Start
		kind   Kind
		filter string
	}{
		"a command":         {Start{CommandRoot: os.Getpid(), Job: inJob, Script: script}, Command, "the command and its descendants"},
		"a job":             {Start{Job: inJob, Script: script}, Job, "the processes of Slurm job 42"},
		"a script":          {Start{Script: script}, Script, "the script and its descendants"},
		"a detached script": {Start{Script: detached}, User, "processes of user " + ownName()},
		"a job with flags":  {Start{Job: inJob, Flags: proc.Filter{All: true}}, Job, "all compute processes"},
	} {
		s := newScope(t, c.start)
		if s.Kind() != c.kind || s.Filter().String() != c.filter {
			t.Errorf("%s is of kind %d and tracks %v", name, s.Kind(), s.Filter())
		}
	}
}

func TestStandInIsOnlyForATrackerThatAScriptCouldWaitForForEver(t *testing.T) {
	script := &proc.Script{Shell: proc.ID{PID: 40}}
	for name, c := range map[string]struct {
		start Start
		want  bool
	}{
		"a script's child": {Start{Script: script}, true},
		"no script":        {Start{}, false},
		"an ended script":  {Start{Script: &proc.Script{}}, false},
		"an orphan":        {Start{Script: &proc.Script{Shell: script.Shell, Adopted: true}}, false},
		"a command":        {Start{Script: script, CommandRoot: 50}, false},
		"a duration":       {Start{Script: script, HasDuration: true}, false},
		"a PID":            {Start{Script: script, PID: 60}, false},
	} {
		if c.start.NeedsStandIn() != c.want {
			t.Errorf("%s needs a stand-in: %v", name, !c.want)
		}
	}
}

func TestEndedScriptOnlyLaunchedIfNothingMadeItAJob(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*scriptWatch)
		want   bool
	}{
		"it did nothing": {func(*scriptWatch) {}, true},
		"it used a GPU":  {func(w *scriptWatch) { w.NoteUse() }, false},
		"it waited":      {func(w *scriptWatch) { w.released = true }, false},
		"it took long":   {func(w *scriptWatch) { w.began = time.Now().Add(-proc.LaunchTime) }, false},
		"a flag's process used a GPU": {func(w *scriptWatch) {
			w.start.Flags.All = true
			w.NoteUse()
		}, true},
	} {
		w := &scriptWatch{Scope: newScope(t, Start{}), began: time.Now().Add(time.Hour)}
		w.work = w.table.NewTree()
		c.change(w)
		if w.onlyLaunched() != c.want {
			t.Errorf("%s, and so only launched the tracker: %v", name, !c.want)
		}
	}
}

func TestSurvivorsAreAwaitedToTheirEndUnlessSlurmKillsThem(t *testing.T) {
	worker := exec.Command("sleep", "600")
	if err := worker.Start(); err != nil {
		t.Fatal(err)
	}
	defer worker.Process.Kill()
	s := newScope(t, Start{CommandRoot: worker.Process.Pid})
	s.command.IsTask = true
	if s.Survivors() != nil {
		t.Error("a task of Slurm's has survivors")
	}
	worker.Process.Kill()
	worker.Wait()
	survivors := Survivors{scope: s, tree: s.work}
	if reason := survivors.Await(context.Background(), time.Minute); !strings.HasSuffix(reason, "has ended") {
		t.Errorf("the reason is %q", reason)
	}
}

func TestOnlyAPlainNameIsSuggestedAsAFlag(t *testing.T) {
	for name, want := range map[string]string{
		"gmx_mpi": "--name gmx_mpi or --all", "a b": "--all", "c++": "--all", "-x": "--all", "$(x)": "--all",
	} {
		if got := flagsFor(&proc.Process{Name: name}); got != want {
			t.Errorf("%q gives %q, want %q", name, got, want)
		}
	}
}
