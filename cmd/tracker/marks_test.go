package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

// need skips a test whose tool is not installed; .ci/run installs them all.
func need(t *testing.T, tool string) {
	if _, err := exec.LookPath(tool); err != nil {
		t.Skip(err)
	}
}

func TestManualsMarkSnippets(t *testing.T) {
	t.Parallel()
	for language, c := range map[string]struct{ tool, file, build, run string }{
		"c":       {"cc", "mark.c", `echo 'int main(void) { mark("solve"); puts("went on"); }' >>mark.c; cc -Wall -Wextra -Werror mark.c`, "./a.out"},
		"fortran": {"gfortran", "mark.f90", `printf 'call mark("solve")\nprint "(a)", "went on"\nend\n' >>mark.f90; gfortran -std=f2008 -fimplicit-none -Wall -Werror mark.f90`, "./a.out"},
		"python":  {"python3", "mark.py", `printf 'mark("solve")\nprint("went on")\n' >>mark.py`, "python3 mark.py"},
	} {
		t.Run(language, func(t *testing.T) {
			need(t, c.tool)
			n := newNode(t)
			n.play("gpu")
			n.env = []string{"HOME=" + os.Getenv("HOME")} // for a python3 that is a version manager's shim
			snippet := regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(readText(t, "docs/tracker.md"))
			n.must(os.WriteFile(n.path(c.file), []byte(snippet[1]), 0o666))
			n.command("sh", "-c", c.build).start().wantExit(0)

			tracker, stdin := n.wrap(c.run + "; cat")
			n.awaitRows(1, "phase=solve")
			stdin.Close()
			tracker.wantExit(0)
			for _, setting := range []string{"", "GPUTRACK_MARKS=", "GPUTRACK_MARKS=/no/such/directory", "GPUTRACK_MARKS=/", "GPUTRACK_MARKS=/dev/full"} {
				program := n.command("sh", "-c", setting+" "+c.run).start()
				program.wantExit(0)
				if got := program.stdout.String() + program.stderr.String(); got != "went on\n" {
					t.Errorf("with %q it prints %q", setting, got)
				}
			}
		})
	}
}

// rank holds memory on GPU 0, and rank 0 marks when told to.
const rank = `rank=${OMPI_COMM_WORLD_RANK:-$PMI_RANK}
echo "proc pid=$$ mib=$((1000 * (rank + 1)))" >>"$STANDIN_SCENARIO"
await() { until [ -e "$1" ]; do sleep 0.05; done; }
await mark
[ "$rank" != 0 ] || echo solve >>"$GPUTRACK_MARKS"
await end
`

func TestRanksOfOneLaunchBelongTogether(t *testing.T) {
	t.Parallel()
	for name, launcher := range map[string][]string{
		"Open MPI": {"mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "plm_rsh_agent", "/bin/false", "-n", "2"},
		"MPICH":    {"mpirun.mpich", "-n", "2", "sh", "-c", `"$@"; :`, "a wrapper"},
	} {
		t.Run(name, func(t *testing.T) {
			need(t, launcher[0])
			n := newNode(t)
			n.env = []string{"HOME=" + n.dir, "TMPDIR=" + n.dir}
			n.play("gpu")
			n.must(os.WriteFile(n.path("rank"), []byte(rank), 0o666))
			bystander, stdin := n.wrap("echo up; cat")
			bystander.awaitOutput("up")
			mpirun := n.command(launcher[0], append(launcher[1:], "tracker", "-o", "logs", "-i", "100ms", "--", "sh", "rank")...).start()
			awaitInBoth := func(conditions ...string) {
				n.await(fmt.Sprint(conditions, " in both logs"), func() bool {
					logs, _ := filepath.Glob(n.path("logs/*"))
					has := func(log string) bool { return len(n.soFar("logs/"+filepath.Base(log)).where(conditions...)) > 0 }
					return len(logs) == 2 && has(logs[0]) && has(logs[1])
				})
			}
			awaitInBoth("tracked_peak_MiB=3000")
			n.must(os.WriteFile(n.path("mark"), nil, 0o666))
			awaitInBoth("phase=solve")
			// The ranks leave the GPU before they end, or the slower tracker would be shown a process that is gone.
			n.play("gpu")
			awaitInBoth("phase=solve", "pid=")
			n.must(os.WriteFile(n.path("end"), nil, 0o666))
			mpirun.wantExit(0)
			stdin.Close()
			bystander.wantExit(0)

			mpirun.wantSaid(0, "left out")
			n.wantAll(n.log(), "phase=", "pid=")
		})
	}
}

func TestMarksThatComeTogetherAreOneThatCountsTheRest(t *testing.T) {
	mark := markFor([]string{"load", "check", "solve"})
	if mark.Phase != "solve" || mark.Note != "phase solve begins, after 2 phases too short to record" {
		t.Errorf("the mark is %+v", mark)
	}
}
