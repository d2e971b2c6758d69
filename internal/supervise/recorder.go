package supervise

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// The recorder finds its supervisor's PID in this variable, and a socket to it
// on a descriptor. It sends a byte for each step of its start and one when it is
// recording, and receives Messages until the last one, or until the socket closes. The user's
// stderr is on a descriptor of its own, so that a crash in the driver does not
// bury the job's output under goroutine stacks.
const (
	supervisorVariable = "GPUTRACK_SUPERVISOR"
	linkDescriptor     = 3
	stderrDescriptor   = 4
)

const stepDone, recording byte = 0, 1

const recorderTooSlow = "the recorder did not finish in time; the log may lack its last rows"

// Message asks the recorder for a row.
type Message struct {
	Event, Note string
	Last        bool
}

type recorder struct {
	pid  int
	link *os.File
}

// spawnRecorder starts a recorder of the processes under root.
func spawnRecorder(c Config, root int, stderr uintptr) (*recorder, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	crashOutput, crashInput, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer crashInput.Close()
	go relayFirstLine(crashOutput, c.Warn)
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC|syscall.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer syscall.Close(ends[1])
	r := &recorder{link: os.NewFile(uintptr(ends[0]), "recorder")}
	r.pid, err = syscall.ForkExec(self, append([]string{os.Args[0]}, c.RecorderArgs...), &syscall.ProcAttr{
		Env:   append([]string{fmt.Sprint(supervisorVariable, "=", root)}, c.Env...),
		Files: []uintptr{null.Fd(), 1, crashInput.Fd(), linkDescriptor: uintptr(ends[1]), stderrDescriptor: stderr},
		// A group of its own is out of reach of Ctrl-C and Ctrl-Z.
		Sys: &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		r.link.Close()
		return nil, err
	}
	return r, nil
}

// send does not wait for a recorder that has stopped reading.
func (r *recorder) send(m Message) {
	if r != nil {
		r.link.SetWriteDeadline(time.Now().Add(100 * time.Millisecond))
		json.NewEncoder(r.link).Encode(m)
	}
}

func relayFirstLine(output *os.File, warn func(string)) {
	defer output.Close()
	if lines := bufio.NewScanner(output); lines.Scan() {
		warn("from the recorder: " + lines.Text())
	}
	io.Copy(io.Discard, output)
}

// startRecorder returns once the command may start, or with the way to end instead.
func (s *supervisor) startRecorder() (_ Outcome, proceed bool) {
	var err error
	if s.recorder, err = spawnRecorder(s.Config, os.Getpid(), 2); err != nil {
		s.Warn(fmt.Sprintf("cannot start the recorder: %v", err))
		return s.withoutRecorder()
	}
	ready, progress := make(chan error, 1), make(chan struct{}, 1)
	go func(link *os.File) {
		for sent := []byte{stepDone}; ; {
			if _, err := link.Read(sent); err != nil || sent[0] == recording {
				ready <- err
				return
			}
			if len(progress) == 0 {
				progress <- struct{}{}
			}
		}
	}(s.recorder.link)
	var timeout <-chan time.Time
	if !s.Strict {
		timeout = time.After(startPatience)
	}
	for {
		select {
		case err := <-ready:
			if err != nil {
				s.recorder = nil
				return s.withoutRecorder()
			}
			return Outcome{}, true
		case <-progress:
			if !s.Strict {
				timeout = time.After(startPatience)
			}
		case <-timeout:
			s.Warn("the driver or the disk is slow to answer; the command starts ahead of the recording")
			return Outcome{}, true
		case a := <-s.inbox.arrivals:
			if slices.Contains(requestsToEnd, a.Signal) && !ignoredAtStart(a.Signal) {
				s.recorder.link.Close()
				return s.endedBy(a.Signal), false
			}
		}
	}
}

// Other signals, such as a request to checkpoint, mean nothing to a command that has not begun.
var requestsToEnd = []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGALRM, syscall.SIGXCPU, syscall.SIGABRT}

func (s *supervisor) withoutRecorder() (_ Outcome, proceed bool) {
	if s.Strict {
		s.Warn("the command was not started, because of --strict")
		return Outcome{Status: 1}, false
	}
	s.Warn("the command runs without being recorded")
	return Outcome{}, true
}

func (s *supervisor) recorderEnded(status syscall.WaitStatus) {
	s.recorder = nil
	if status != 0 {
		s.Warn(fmt.Sprintf("the recorder %s; the command runs on without it", describe(status)))
	}
}

func (s *supervisor) stopRecorder(last Message) {
	if s.recorder == nil {
		return
	}
	last.Last = true
	s.recorder.send(last)
	s.recorder.link.Close()
	patience := stopPatience
	if s.cancelled {
		patience = cancelledPatience
	}
	timeout := time.After(patience)
	for {
		select {
		case c := <-s.changes:
			if c.ends(s.recorder.pid) {
				return
			}
		case a := <-s.inbox.arrivals:
			if (a.Signal == syscall.SIGTERM || a.Signal == syscall.SIGINT) && !s.cancelled {
				s.cancelled, timeout = true, time.After(cancelledPatience)
			}
		case <-timeout:
			syscall.Kill(s.recorder.pid, syscall.SIGKILL)
			s.Warn(recorderTooSlow)
			return
		}
	}
}

// Link is the recorder's end of the connection to its supervisor.
type Link struct {
	Supervisor int      // its PID
	Stderr     *os.File // the user's
	socket     *os.File
	messages   *json.Decoder
}

// Attach returns nil unless this process was started as a recorder.
func Attach() *Link {
	pid, err := strconv.Atoi(os.Getenv(supervisorVariable))
	if err != nil {
		return nil
	}
	// A signal to all of a job's processes is meant for the command, which may
	// go on for minutes to save its state.
	for sig := syscall.Signal(1); sig <= lastSignal; sig++ {
		if sig >= firstRealTime || slices.Contains(requestsToEnd, sig) {
			ignore(sig)
		}
	}
	socket := os.NewFile(linkDescriptor, "supervisor")
	return &Link{pid, os.NewFile(stderrDescriptor, "stderr"), socket, json.NewDecoder(socket)}
}

// Ready lets the command start.
func (l *Link) Ready() { l.socket.Write([]byte{recording}) }

// Progress has the command wait on, as it would have to for GPUs that are waking.
// Without a supervisor it does nothing.
func (l *Link) Progress() {
	if l != nil {
		l.socket.Write([]byte{stepDone})
	}
}

// Receive waits for the supervisor's next message.
func (l *Link) Receive() (m Message) {
	if l.messages.Decode(&m) != nil {
		return Message{Note: "the tracker that waited for the command is gone", Last: true}
	}
	return m
}
