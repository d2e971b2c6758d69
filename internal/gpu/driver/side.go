package driver

import (
	"os"
	"sync"
	"syscall"
	"time"

	"gputrack/internal/gpu"
)

const (
	// firstPatience lets a device's first reading find out what works.
	firstPatience = 2 * time.Second
	// sideHangTime is how long side calls are out before that is reported.
	sideHangTime = 3 * time.Second
)

// sideCalls run on a goroutine of their own, and touch nothing that a poll does.
// What they return runs within a poll, and takes their results in.
type sideCalls func() func(*gpu.Reading)

// sideReader makes calls that can block, or have to wait their turn, beside
// the polls. Results that are late go into a later poll.
type sideReader struct {
	due     func(gpu.Request) sideCalls // nil if nothing is
	queries []*query                    // what goes missing while they hang
	slow    bool                        // they always block, so only the first poll waits

	done    chan func(*gpu.Reading)
	started time.Time // zero unless calls are out
}

func (d *device) addSideReader(due func(gpu.Request) sideCalls, queries ...*query) *sideReader {
	s := &sideReader{due: due, queries: queries, done: make(chan func(*gpu.Reading), 1)}
	d.sideReaders = append(d.sideReaders, s)
	return s
}

func (d *device) readSide(req gpu.Request, r *gpu.Reading) {
	var awaited []*sideReader
	for _, s := range d.sideReaders {
		if len(s.done) > 0 {
			s.finish(<-s.done, r)
		}
		if !s.started.IsZero() {
			if time.Since(s.started) > sideHangTime {
				for _, q := range s.queries {
					d.ask(q, always(noAnswer))
				}
			}
		} else if calls := s.due(req); calls != nil && d.answers() {
			s.started = time.Now()
			go func() { s.done <- calls() }()
			if !s.slow || !d.polled || d.lib.AwaitSlow {
				awaited = append(awaited, s)
			}
		}
	}
	if len(awaited) == 0 {
		return
	}
	deadline := time.Now().Add(d.lib.Patience)
	if !d.polled {
		deadline = time.Now().Add(firstPatience)
	}
	for _, s := range awaited {
		select {
		case take := <-s.done:
			s.finish(take, r)
		case <-time.After(max(time.Until(deadline), time.Millisecond)):
		}
	}
}

func (s *sideReader) finish(take func(*gpu.Reading), r *gpu.Reading) {
	s.started = time.Time{}
	take(r)
}

// turnstile lets one GPM or field call into the driver at a time. Several at
// once have crashed drivers and kernels.
type turnstile struct {
	mu   sync.Mutex
	path string // of the lock that a user's trackers on a node share
}

// pass makes the call when its turn comes. Without a usable file, only this
// tracker's calls take turns.
func (t *turnstile) pass(call func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// Opened each time, since cleaners of /tmp remove it under a long job.
	if file, err := os.OpenFile(t.path, os.O_RDWR|os.O_CREATE, 0o600); err == nil {
		defer file.Close()
		for syscall.Flock(int(file.Fd()), syscall.LOCK_EX) == syscall.EINTR {
		}
	}
	call()
}
