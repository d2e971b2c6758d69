// Package supervise runs the user's command beside a recorder. The process
// that waits for the command never loads NVML; the recorder is its child, so
// nothing that happens to the recorder can reach the command.
package supervise

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Config describes a supervised run.
type Config struct {
	Command      []string
	Env          []string // of both children
	RecorderArgs []string // this program is run again with them
	Strict       bool     // without a recording, the command does not start
	Warn         func(string)
}

const (
	// startPatience is how long the command waits for the recorder's first row.
	startPatience = 5 * time.Second
	// The recorder's time for its last row, when the command has ended by
	// itself and when the job is being cancelled.
	stopPatience      = 12 * time.Second
	cancelledPatience = 1800 * time.Millisecond
)

// The exit statuses of env(1) for a command that cannot be run.
const (
	statusCannotRun = 126
	statusNotFound  = 127
)

// Run runs the command and returns the status to exit with.
func Run(c Config) int {
	path, err := exec.LookPath(c.Command[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return cannotRun(c, err)
	}
	s := &supervisor{Config: c, signals: make(chan os.Signal, 16), exits: make(chan exit)}
	s.catchSignals()
	// The command inherits an ignored signal only if we ignore it as it starts.
	for _, sig := range ignoredAtStart() {
		signal.Ignore(sig)
	}
	// Orphans come to us instead of init, and so remain descendants.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		c.Warn(fmt.Sprintf("processes whose parent has ended will not be tracked: %v", err))
	}
	if status, proceed := s.startRecorder(); !proceed {
		return status
	}
	pid, err := start(path, c.Command, c.Env)
	s.catchSignals() // it may set a handler of its own for what it inherits as ignored
	go reap(s.exits)
	if err != nil {
		s.stopRecorder("the command could not be run")
		return cannotRun(c, err)
	}
	ended := s.await(pid)
	s.stopRecorder("the command " + describe(ended))
	if ended.Signaled() {
		// The shell, which sees only our status, no longer says "Segmentation fault".
		if sig := ended.Signal(); sig != syscall.SIGINT && sig != syscall.SIGPIPE && !s.cancelled {
			c.Warn("the command " + describe(ended))
		}
		return 128 + int(ended.Signal())
	}
	return ended.ExitStatus()
}

func cannotRun(c Config, err error) int {
	status := statusCannotRun
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		status = statusNotFound
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	hint := ""
	if _, statErr := os.Stat(c.Command[0]); statErr == nil && errors.Is(err, fs.ErrNotExist) {
		hint = "; the file is there, so check the interpreter in its first line, and for Windows line ends"
	} else if name := c.Command[0]; slices.Contains([]string{"mark", "check", "help", "version"}, name) {
		hint = "; did you mean --" + name + "?"
	}
	c.Warn(fmt.Sprintf("cannot run %s: %v%s", c.Command[0], err, hint))
	return status
}

// start leaves the command our standard files, terminal and process group, and
// any descriptor that a launcher passed down.
func start(path string, args, env []string) (pid int, err error) {
	attr := &syscall.ProcAttr{Env: env, Files: []uintptr{0, 1, 2}}
	pid, err = syscall.ForkExec(path, args, attr)
	if errors.Is(err, syscall.ENOEXEC) { // a script without #!, which execvp gives to the shell
		return syscall.ForkExec("/bin/sh", append([]string{"sh", path}, args[1:]...), attr)
	}
	return pid, err
}

type supervisor struct {
	Config
	signals   chan os.Signal
	exits     chan exit
	recorder  *recorder // nil if none runs
	cancelled bool
}

type exit struct {
	pid    int
	status syscall.WaitStatus
}

// reap waits for every child, adopted ones included, until none is left.
func reap(exits chan<- exit) {
	for {
		var e exit
		var err error
		if e.pid, err = syscall.Wait4(-1, &e.status, 0, nil); err == nil {
			exits <- e
		} else if !errors.Is(err, syscall.EINTR) {
			return
		}
	}
}

func (s *supervisor) await(command int) syscall.WaitStatus {
	for {
		select {
		case sig := <-s.signals:
			s.cancelled = s.cancelled || sig == syscall.SIGTERM
			if !fromTerminal(sig) {
				syscall.Kill(command, sig.(syscall.Signal))
			}
		case e := <-s.exits:
			if e.pid == command {
				return e.status
			}
			if s.recorder != nil && e.pid == s.recorder.pid {
				s.recorderEnded(e.status)
			}
		}
	}
}

var forwarded = []os.Signal{
	syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGALRM, syscall.SIGXCPU,
}

func (s *supervisor) catchSignals() {
	signal.Notify(s.signals, forwarded...)
	// Caught rather than ignored, which the command would inherit: a closed stderr must not end us.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
}

// fromTerminal reports whether the signal is one that the terminal sends to
// the whole foreground group, the command included.
func fromTerminal(sig os.Signal) bool {
	if sig != syscall.SIGINT && sig != syscall.SIGQUIT {
		return false
	}
	tty, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer unix.Close(tty)
	group, err := unix.IoctlGetUint32(tty, unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}

func describe(status syscall.WaitStatus) string {
	if status.Signaled() {
		return "was ended by " + unix.SignalName(status.Signal())
	}
	return fmt.Sprintf("exited with status %d", status.ExitStatus())
}
