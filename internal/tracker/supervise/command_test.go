package supervise

import (
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestCommandThatCannotRunHasTheStatusOfEnv(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("script", nil, 0o777); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name   string
		err    error
		status int
		ending string
	}{
		{"sim", &exec.Error{Name: "sim", Err: exec.ErrNotFound}, 127, "cannot run sim: executable file not found in $PATH"},
		{"./sim", &fs.PathError{Op: "stat", Err: syscall.ENOENT}, 127, "cannot run ./sim: no such file or directory"},
		{"./script", syscall.EACCES, 126, "cannot run ./script: permission denied"},
		{"./script", syscall.ENOENT, 127, "Windows line ends"},
		{"mark", exec.ErrNotFound, 127, "did you mean --mark?"},
	} {
		var said string
		status := cannotRun(Config{Command: []string{c.name}, Warn: func(message string) { said = message }}, c.err)
		if status != c.status || !strings.HasSuffix(said, c.ending) {
			t.Errorf("%s with %v gives %d and %q", c.name, c.err, status, said)
		}
	}
}

func TestStatusIsToldAsAShellWould(t *testing.T) {
	for _, c := range []struct {
		status syscall.WaitStatus
		number int
		words  string
	}{
		{3 << 8, 3, "exited with status 3"},
		{9, 137, "was ended by SIGKILL"},
		{34, 162, "was ended by SIG34"},
	} {
		if exitStatus(c.status) != c.number || describe(c.status) != c.words {
			t.Errorf("%q gives %d and %q", c.words, exitStatus(c.status), describe(c.status))
		}
	}
}

func TestWitnessedSignalMatchesOneArrivalAndItsEcho(t *testing.T) {
	const ms, realTime = time.Millisecond, syscall.Signal(40)
	for name, c := range map[string]struct {
		signal  syscall.Signal
		after   []time.Duration
		matches int
	}{
		"in time":           {syscall.SIGUSR1, []time.Duration{100 * ms}, 1},
		"too late":          {syscall.SIGUSR1, []time.Duration{101 * ms}, 0},
		"an echo":           {syscall.SIGUSR1, []time.Duration{0, 19 * ms}, 2},
		"a second signal":   {syscall.SIGUSR1, []time.Duration{0, 21 * ms}, 1},
		"these are counted": {realTime, []time.Duration{0, ms}, 1},
	} {
		witnessed := time.Unix(1e9, 0)
		var in inbox
		in.witnessed[c.signal] = []time.Time{witnessed}
		matches := 0
		for _, after := range c.after {
			if in.match(arrival{Signal: c.signal, at: witnessed.Add(after)}) {
				matches++
			}
		}
		if matches != c.matches {
			t.Errorf("%s: %d arrivals match, want %d", name, matches, c.matches)
		}
	}
}
