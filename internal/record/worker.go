package record

import "time"

// worker makes a call that may never return, one at a time.
type worker struct {
	call     func() // runs on the worker's goroutine
	collect  func() // runs on the loop's, once call has returned
	begin    chan struct{}
	busy     bool
	awaited  bool
	returned bool          // and not yet collected
	took     time.Duration // by the latest call
}

// crew runs workers side by side, so that one that hangs holds up no other.
type crew struct {
	inline   bool // call and collect at once: nothing blocks on a virtual clock
	workers  []*worker
	finished chan *worker
	awaited  int
	timer    *time.Timer
}

func newCrew(size int, inline bool) *crew {
	return &crew{inline: inline, finished: make(chan *worker, size), timer: time.NewTimer(time.Hour)}
}

func (c *crew) hire(call, collect func()) *worker {
	w := &worker{call: call, collect: collect, begin: make(chan struct{}, 1)}
	c.workers = append(c.workers, w)
	go func() {
		for range w.begin {
			began := time.Now()
			w.call()
			w.took = time.Since(began)
			c.finished <- w
		}
	}()
	return w
}

func (c *crew) dismiss() {
	for _, w := range c.workers {
		close(w.begin)
	}
}

// start sets off a worker that is not busy.
func (c *crew) start(w *worker) {
	if c.inline {
		w.call()
		w.collect()
		return
	}
	w.busy, w.awaited = true, true
	c.awaited++
	w.begin <- struct{}{}
}

// wait gives the awaited workers up to patience. Then it collects all that
// have finished, in the order of their hiring.
func (c *crew) wait(patience time.Duration) {
	if c.awaited == 0 && len(c.finished) == 0 {
		return
	}
	c.timer.Reset(patience)
	for expired := false; c.awaited > 0 && !expired || len(c.finished) > 0; {
		select {
		case w := <-c.finished:
			w.returned = true
			if w.awaited {
				c.awaited--
			}
		case <-c.timer.C:
			expired = true
		}
	}
	c.timer.Stop()
	for _, w := range c.workers {
		if w.returned {
			w.busy, w.awaited, w.returned = false, false, false
			w.collect()
		}
	}
}

// expect says whether wait is to wait for the workers that are busy now.
func (c *crew) expect(them bool) {
	c.awaited = 0
	for _, w := range c.workers {
		if w.awaited = them && w.busy; w.awaited {
			c.awaited++
		}
	}
}
