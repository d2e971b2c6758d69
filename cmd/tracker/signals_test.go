package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// listener is a tracker around a program that prints each signal it gets.
type listener struct {
	*process
	stdin io.Closer
	want  string
}

func (n *node) listen(args ...string) *listener {
	program := build(n, "signals", []string{"testdata/signals.c"}, func(output string) *exec.Cmd { return compileC(output, "testdata/signals.c") })
	n.play("gpu")
	l := &listener{process: n.command("tracker", append([]string{"-o", "log.csv", "--", program}, args...)...), want: "up\n"}
	var err error
	l.stdin, err = l.StdinPipe()
	n.must(err)
	l.start().awaitOutput("up")
	return l
}

// expect waits for one more signal.
func (l *listener) expect(sig syscall.Signal) {
	l.n.Helper()
	l.want += fmt.Sprintf("<%02d>\n", sig)
	l.n.await(fmt.Sprint("signal ", int(sig)), func() bool { return len(l.stdout.String()) >= len(l.want) })
}

// finish sends a last signal through the tracker, which any echo of the others would precede.
func (l *listener) finish() {
	l.n.Helper()
	const last = syscall.Signal(64)
	l.signal(last)
	l.expect(last)
	l.awaitOutput("<64>")
	l.stdin.Close()
	l.wantExit(0)
	if got := l.stdout.String(); got != l.want {
		l.n.Errorf("the command got %q, want %q", strings.Fields(got), strings.Fields(l.want))
	}
	l.n.wantCount(l.n.log(), 1, "event=stop|exit:0")
}

func (p *process) signalGroup(sig syscall.Signal) { p.n.must(syscall.Kill(-p.Process.Pid, sig)) }

// freeze returns once all threads of a process have stopped, which on a busy machine is long after the signal.
func (n *node) freeze(pid int) {
	n.Helper()
	n.must(syscall.Kill(pid, syscall.SIGSTOP))
	n.await("the process to stop", func() bool {
		threads, err := procfs.AllThreads(pid)
		n.must(err)
		return !slices.ContainsFunc(threads, func(thread procfs.Proc) bool {
			stat, _ := thread.Stat()
			return stat.State != "T"
		})
	})
}

// signalEach goes through the chosen processes of a session one by one, as pkill does.
func (p *process) signalEach(sig syscall.Signal, chosen func(procfs.Proc) bool) []procfs.Proc {
	processes, err := procfs.AllProcs()
	p.n.must(err)
	processes = slices.DeleteFunc(processes, func(other procfs.Proc) bool {
		stat, err := other.Stat()
		return err != nil || stat.Session != p.Process.Pid || !chosen(other)
	})
	for _, other := range processes {
		syscall.Kill(other.PID, sig)
	}
	return processes
}

func commandLineHas(word string) func(procfs.Proc) bool {
	return func(p procfs.Proc) bool {
		words, _ := p.CmdLine()
		return strings.Contains(strings.Join(words, " "), word)
	}
}

func TestEverySignalArrivesOnce(t *testing.T) {
	t.Parallel()
	for name, send := range map[string]func(*process, syscall.Signal){
		"to the tracker": (*process).signal,
		"to the group":   (*process).signalGroup,
	} {
		t.Run(name, func(t *testing.T) {
			l := newNode(t).listen()
			for sig := syscall.Signal(1); sig < 64; sig++ {
				if !slices.Contains([]syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP, syscall.SIGCHLD, 32, 33}, sig) {
					send(l.process, sig)
					l.expect(sig)
				}
			}
			l.finish()
		})
	}
}

func TestSignalArrivesOnceHoweverItIsSent(t *testing.T) {
	t.Parallel()
	const sig = syscall.SIGTERM
	for name, send := range map[string]func(*process){
		"to every process":      func(p *process) { p.signalEach(sig, commandLineHas("")) },
		"by the tracker's flag": func(p *process) { p.signalEach(sig, commandLineHas("log.csv")) },
		"by the command's name": func(p *process) { p.signalEach(sig, commandLineHas("/signals")) },
		"by the tracker's name": func(p *process) {
			p.signalEach(sig, func(p procfs.Proc) bool { name, _ := p.Comm(); return name == "tracker" })
		},
		"as by timeout": func(p *process) { p.signal(sig); p.signalGroup(sig) },
		"while the witness gets no CPU": func(p *process) {
			// A second search of /proc could outlast the tracker's patience on a busy machine.
			stopped := p.signalEach(syscall.SIGSTOP, commandLineHas("witness"))
			p.signalGroup(sig)
			time.Sleep(300 * time.Millisecond)
			for _, witness := range stopped {
				syscall.Kill(witness.PID, syscall.SIGCONT)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newNode(t).listen()
			send(l.process)
			l.expect(sig)
			l.finish()
		})
	}
}

func TestRealTimeSignalsAreCounted(t *testing.T) {
	l := newNode(t).listen()
	const sig = syscall.Signal(40)
	for range 20 {
		l.signal(sig)
		l.signalGroup(sig)
	}
	for range 40 {
		l.expect(sig)
	}
	l.finish()
}

func TestCommandInAGroupOfItsOwnGetsTheGroupsSignal(t *testing.T) {
	l := newNode(t).listen("leave")
	l.signalGroup(syscall.SIGUSR1)
	l.expect(syscall.SIGUSR1)
	l.finish()
}

func TestCommandInheritsIgnoredSignals(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	const show = "grep SigIgn /proc/self/status"
	shell := n.command("sh", "-c", "trap '' USR1 TERM PIPE 34 40; "+show+"; tracker -q -- "+show+"; trap - USR1 TERM PIPE 34 40; "+show+"; tracker -q -- "+show).start()
	shell.wantExit(0)
	if masks := strings.Split(shell.stdout.String(), "\n"); len(masks) != 5 || masks[0] != masks[1] || masks[2] != masks[3] || masks[0] == masks[2] {
		t.Errorf("without and with the tracker, twice: %q", masks)
	}
}

// atTerminal starts a process with a terminal of its own, and returns the keyboard.
func (n *node) atTerminal(p *process) (keyboard *os.File) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	n.must(err)
	n.Cleanup(func() { keyboard.Close() })
	n.must(unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	n.must(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	n.must(err)
	defer terminal.Close()
	p.Stdin, p.SysProcAttr.Setctty = terminal, true
	p.start()
	return keyboard
}

func TestCommandKeepsTheTerminalAndGetsCtrlCOnce(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	tracker := n.command("tracker", "-o", "log.csv", "--", "sh", "-c",
		`trap "echo interrupted" INT; trap "exit 4" TERM; read word </dev/tty; echo "read $word"; while :; do sleep 0.05; done`)
	keyboard := n.atTerminal(tracker)
	keyboard.WriteString("hello\n")
	tracker.awaitOutput("read hello")
	// With the tracker held back, a second SIGINT could not merge with the first.
	n.freeze(tracker.Process.Pid)
	keyboard.WriteString("\x03")
	tracker.awaitOutput("interrupted")
	tracker.signal(syscall.SIGCONT)
	tracker.signal(syscall.SIGTERM)
	tracker.wantExit(4)
	if got := tracker.stdout.String(); got != "read hello\ninterrupted\n" {
		t.Errorf("stdout is %q", got)
	}
	n.wantDistinct(n.log().where("event~s"), "event", "start", "signal", "stop|exit:4")
}

func TestCtrlCEndsAShellsLoop(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	shell := n.command("bash", "-c", `for i in 1 2; do tracker -o log.csv -- sh -c "echo round $i; exec sleep 600"; done`)
	keyboard := n.atTerminal(shell)
	shell.awaitOutput("round 1")
	keyboard.WriteString("\x03")
	shell.wantExit(-1) // by the signal, as it would without the tracker
	if got := shell.stdout.String(); got != "round 1\n" {
		t.Errorf("stdout is %q", got)
	}
	shell.wantSaid(1, "log: log.csv")
	n.wantCount(n.log(), 1, "event=stop|signal:SIGINT")
}

func TestCtrlZAndCtrlCAtAPrompt(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	shell := n.command("sh", "-i")
	keyboard := n.atTerminal(shell)
	keyboard.WriteString(`tracker -o log.csv -- sh -c 'echo up; read word; echo "got $word"; exec sleep 600'` + "\n")
	shell.awaitOutput("up")
	keyboard.WriteString("\x1a")
	shell.awaitOutput("Stopped")
	keyboard.WriteString("echo \"stop $?\"; fg\nmore\n")
	shell.awaitOutput("stop 148")
	shell.awaitOutput("got more")
	keyboard.WriteString("\x03")
	shell.awaitOutput("log: log.csv")
	keyboard.WriteString("echo \"status $?\"\n")
	shell.awaitOutput("status 130")
}

func TestInterruptToTheTrackerAloneGivesStatus130(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	tracker, _ := n.wrap("echo up; exec cat")
	tracker.awaitOutput("up")
	tracker.signal(syscall.SIGINT)
	tracker.wantExit(130)
}
