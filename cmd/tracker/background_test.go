package main

import (
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// script runs a batch script, and at the test's end kills what it has left behind.
func (n *node) script(shell, text string) (*process, io.WriteCloser) {
	n.play("gpu")
	p := n.command(shell, "-c", text)
	stdin, err := p.StdinPipe()
	n.must(err)
	p.start()
	n.Cleanup(func() { p.signalEach(syscall.SIGKILL, commandLineHas("")) })
	return p, stdin
}

// The scripts run side by side, since each takes two looks.
func TestScriptThatOnlyWaits(t *testing.T) {
	t.Parallel()
	const tracker = "tracker -o log.csv"
	type run struct {
		text  string
		stops bool
		shell *process
	}
	var runs []run
	for _, shell := range []string{"bash", "dash"} {
		for text, stops := range map[string]bool{
			tracker + " & sleep 1 & sleep 2 & wait":                    true,
			tracker + " & ./missing 2>/dev/null & wait":                true,
			tracker + " & sleep 1; wait":                               true,
			"(cd . && " + tracker + "; :) & sleep 1 & wait":            true,
			tracker + " & tracker -o other.csv & sleep 1 & wait":       true,
			"tracker -o - | cat >log.csv & sleep 1 & wait":             true,
			tracker + " & wait":                                        false,
			tracker + " -d 1h & sleep 1 & wait":                        false,
			tracker + " --pid $$ & sleep 1 & wait":                     false,
			tracker + " & sleep 1 & sleep 600 & wait":                  false,
			tracker + " & sleep 1 & tracker -o b.csv sleep 600 & wait": false,
			tracker + " & sleep 1; read line":                          false,
			tracker + " & while :; do sleep 0.5 & wait $!; done":       false,
			"sleep 1 & " + tracker + "; echo it was in the foreground": false,
		} {
			p, _ := (&node{TB: t, dir: t.TempDir(), release: latest}).script(shell, text)
			runs = append(runs, run{shell + ": " + text, stops, p})
		}
	}
	p, _ := (&node{TB: t, dir: t.TempDir(), release: latest}).script("bash", "set -m; "+tracker+" & sleep 1 & wait")
	runs = append(runs, run{"set -m", true, p})

	for _, r := range runs {
		if r.stops {
			t.Log(r.text)
			r.shell.wantExit(0)
			r.shell.n.wantCount(r.shell.n.log(), 1, "event=stop", "note~it only waits for the tracker")
			r.shell.awaitOutput("stopping: all else that the script started has ended")
		}
	}
	time.Sleep(scriptLookEvery) // the others get one look more than those needed
	for _, r := range runs {
		if rows := r.shell.n.soFar("log.csv"); !r.stops && (len(rows) == 0 || len(rows.where("event~stop")) > 0) {
			t.Errorf("%s is not recording: %s", r.text, &r.shell.stderr)
		}
	}
}

func TestRowWhenTheScriptEnds(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"", "sleep 600"} {
		t.Run("tracker "+command, func(t *testing.T) {
			n := newNode(t)
			shell, stdin := n.script("sh", "tracker -o log.csv -i 3650d --poll 50ms "+command+" >/dev/null 2>&1 & read line; exit 0")
			n.awaitRows(1, "event~start")
			stdin.Close()
			shell.wantExit(0)
			n.awaitRows(1, "event=orphaned")
			n.tracker("--mark", "later").wantExit(0)
			n.awaitRows(1, "event=mark")
		})
	}
}

func hasRaceDetector() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func TestCommandKeepsItsLimits(t *testing.T) {
	t.Parallel()
	_, manual, _ := strings.Cut(readText(t, "docs/tracker.md"), "`ulimit -v ")
	leastMemory, _, _ := strings.Cut(manual, "`")
	for _, limit := range []string{"-s 64000000", "-Ss 4000000000", "-s unlimited", "-s 512", "-Sn 100", "-v " + leastMemory} {
		t.Run(limit, func(t *testing.T) {
			if hasRaceDetector() && strings.HasPrefix(limit, "-v") {
				t.Skip("the race detector reserves terabytes")
			}
			n := newNode(t)
			shell, _ := n.script("bash", "ulimit "+limit+" || exit 0; cat /proc/self/limits >bare; tracker -o log.csv -- cat /proc/self/limits")
			shell.wantExit(0)
			bare, err := os.ReadFile(n.path("bare"))
			if err != nil {
				t.Skip("the hard limit is lower")
			}
			if got := shell.stdout.String(); got != string(bare) {
				t.Errorf("the command has\n%swant\n%s", got, bare)
			}
			n.wantCount(n.log(), 1, "event=stop|exit:0")
		})
	}
}
