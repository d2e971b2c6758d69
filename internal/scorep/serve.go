package scorep

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"time"

	"gputrack/internal/host"
	"gputrack/internal/metric"
)

// Config is what the tracker knows of the program that a plugin is loaded into.
type Config struct {
	Plugin     string
	Program    int // its PID
	DriverLock string
	ReadHost   func() host.Reading
	Tracked    func(pid int) bool
	// KeepLog begins the ordinary log. The function that it returns ends it.
	KeepLog func(output string, metrics []metric.Metric) (stop func(note string), err error)
	Warn    func(string) // must not block
	Flush   func()       // gets the warnings out
}

// server answers one plugin.
type server struct {
	meter
	started bool
	spool   *spool
	ticks   <-chan time.Time // nil unless it polls
	drained time.Time
	stopLog func(note string)
}

// Serve answers the plugin until it is finalised, or until ctx says that the program has ended.
func Serve(ctx context.Context, c Config) error {
	if _, known := plugins[c.Plugin]; !known {
		return fmt.Errorf("there is no plugin %q", c.Plugin)
	}
	closeInherited()
	requests, err := listen(c.Program)
	if err != nil {
		return err
	}
	s := &server{meter: meter{Config: c, settings: readSettings(c.Plugin, os.Getenv)}, stopLog: func(string) {}}
	speaks := speaksForNode(os.Getenv)
	s.warn = func(message string) {
		if speaks || s.started {
			c.Warn(c.Plugin + ": " + message)
		}
	}
	for _, fault := range s.faults {
		s.warn(fault)
	}
	for {
		select {
		case r := <-requests:
			if !s.answer(r) {
				c.Flush()
				r.signal(ending)
				return nil
			}
		case <-s.ticks:
			s.keep(s.mode == polled || time.Since(s.drained) > drainInterval*9/10)
		case <-ctx.Done():
			s.stopLog("the program ended before Score-P had finished")
			return nil
		}
	}
}

func (s *server) answer(r request) (goOn bool) {
	var body []byte
	switch r.verb {
	case "describe":
		// Not before, since only a request can be told that GPUs are still waking.
		if !s.probed {
			if err := s.open(func() { r.signal(working) }); err != nil {
				s.warn(err.Error() + "; the program runs on without these metrics")
			}
		}
		if !s.hasCounters() {
			return false
		}
		body = s.describe(r.token)
	case "start":
		if !s.start() {
			return false
		}
		body = binary.NativeEndian.AppendUint64(nil, uint64(s.interval))
	case "read":
		body = s.poll(true)
	case "flush":
		s.keep(true)
	default:
		s.stopLog("Score-P has finished")
		return false
	}
	r.reply(body)
	return true
}

func (s *server) start() bool {
	s.started = true
	var err error
	if s.mode != synchronous {
		if s.spool, err = openSpool(); err != nil {
			s.warn(fmt.Sprintf("cannot keep values in TMPDIR: %v; the program runs on without these metrics", err))
			return false
		}
		s.ticks = time.Tick(s.interval)
		s.keep(true)
	}
	if s.log != "" {
		if stop, err := s.KeepLog(s.log, s.metrics); err != nil {
			s.warn(fmt.Sprintf("cannot keep the log that %s asks for: %v", logVariable, err))
		} else {
			s.stopLog = stop
		}
	}
	return true
}

// keep polls into the spool.
func (s *server) keep(thorough bool) {
	if s.ticks == nil {
		return
	}
	if thorough {
		s.drained = time.Now()
	}
	if err := s.spool.add(s.poll(thorough)); err != nil {
		s.warn(fmt.Sprintf("cannot keep further values in TMPDIR: %v; the trace will have those up to here", err))
		s.ticks = nil
	}
}
