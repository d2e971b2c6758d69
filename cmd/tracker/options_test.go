package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gputrack/internal/tracker/proc/job"
)

func parseOptions(args ...string) (*options, error) {
	var f flags
	command := newCommand(&f)
	if err := command.Parse(args, io.Discard); err != nil {
		return nil, err
	}
	return newOptions(f, command.Flags)
}

func TestEachWrongUsageHasItsReason(t *testing.T) {
	for line, want := range map[string]string{
		"--poll 9ms":          "at least 10ms",
		"-i 10ms --poll 10ms": "",
		"-i 10s --rotate 10s": "",
		"--output=":           "--output is empty",
		"-o --quiet":          "needs a path",
		"-o - --rotate 1h":    "cannot go with -o -",
		"-o - --network":      "cannot go with -o -",
		"-p 0":                "not a process id",
		"--user=":             "--user is empty",
		"--user=-1":           "there is no user",
		"--label=":            "--label is empty",
		"--check -- true":     "take no command",
		"--mark a --check":    "--check cannot go",
		"--work-pattern x":    "need each other",

		"--work-from= --work-pattern x":           "--work-from is empty",
		"--mark a --work-from f --work-pattern x": "for a tracker that records",
		"--label " + strings.Repeat("x", 1000):    "",
		"--label " + strings.Repeat("x", 1001):    "1001 bytes long, and the limit is 1000",
	} {
		_, err := parseOptions(strings.Fields(line)...)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.50s gives %v, want %q", line, err, want)
		}
	}
}

func TestPollIsNoLongerThanARowOrTheDriversBuffer(t *testing.T) {
	for line, want := range map[string]time.Duration{
		"":                       time.Second,
		"-i 200ms":               200 * time.Millisecond,
		"--poll 5s":              5 * time.Second,
		"--poll 5s --buffers":    time.Second,
		"--poll 100ms --buffers": 100 * time.Millisecond,
	} {
		o, err := parseOptions(strings.Fields(line)...)
		if err != nil {
			t.Fatal(err)
		}
		if got := time.Duration(o.poll); got != want {
			t.Errorf("%q polls every %v, want %v", line, got, want)
		}
	}
}

func TestUserIsGivenByNameOrNumber(t *testing.T) {
	for name, want := range map[string]int{"root": 0, "54321": 54321} {
		o, err := parseOptions("--user", name)
		if err != nil {
			t.Fatal(err)
		}
		if o.filter.UID != want || o.filter.User != name {
			t.Errorf("%s gives the filter %+v", name, o.filter)
		}
	}
}

func TestNodesOfAPBSJobAreCountedInItsFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "nodes")
	if err := os.WriteFile(path, []byte("a\na\nb\nc\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PBS_NODEFILE", path)
	o, err := parseOptions()
	if err != nil {
		t.Fatal(err)
	}
	// The tests may themselves run in a job.
	if want := max(3, job.FromEnv(os.Getenv).Nodes); o.job.Nodes != want {
		t.Errorf("%d nodes, want %d", o.job.Nodes, want)
	}
}

func TestSimulationTakesNoTimeUnlessItFollowsAProgram(t *testing.T) {
	for line, want := range map[string]bool{
		"--simulate -d 1h":         true,
		"--simulate":               false,
		"-d 1h":                    false,
		"--simulate -d 1h -p 1":    false,
		"--simulate -d 1h -- true": false,
		`--simulate -d 1h --work-from f --work-pattern (?P<steps>\d+)`: false,
	} {
		o, err := parseOptions(strings.Fields(line)...)
		if err != nil {
			t.Fatal(err)
		}
		if o.virtual() != want {
			t.Errorf("%q is virtual: %v", line, !want)
		}
	}
}
