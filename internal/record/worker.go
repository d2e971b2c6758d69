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

// workerPool runs workers side by side, so that one that hangs holds up no other.
type workerPool struct {
	inline   bool // call and collect at once: nothing blocks on a virtual clock
	all      []*worker
	finished chan *worker
	awaited  int
	timer    *time.Timer
}

// maxWorkers is more than any node has devices.
const maxWorkers = 1024

func newWorkerPool(inline bool) *workerPool {
	return &workerPool{inline: inline, finished: make(chan *worker, maxWorkers), timer: time.NewTimer(time.Hour)}
}

func (p *workerPool) add(call, collect func()) *worker {
	w := &worker{call: call, collect: collect, begin: make(chan struct{}, 1)}
	p.all = append(p.all, w)
	go func() {
		for range w.begin {
			began := time.Now()
			w.call()
			w.took = time.Since(began)
			p.finished <- w
		}
	}()
	return w
}

func (p *workerPool) close() {
	for _, w := range p.all {
		close(w.begin)
	}
}

// start sets off a worker that is not busy.
func (p *workerPool) start(w *worker) {
	if p.inline {
		w.call()
		w.collect()
		return
	}
	w.busy, w.awaited = true, true
	p.awaited++
	w.begin <- struct{}{}
}

// wait gives the awaited workers up to patience. Then it collects all that
// have finished, in the order of their adding.
func (p *workerPool) wait(patience time.Duration) {
	if p.awaited == 0 && len(p.finished) == 0 {
		return
	}
	p.timer.Reset(patience)
	for expired := false; p.awaited > 0 && !expired || len(p.finished) > 0; {
		select {
		case w := <-p.finished:
			w.returned = true
			if w.awaited {
				p.awaited--
			}
		case <-p.timer.C:
			expired = true
		}
	}
	p.timer.Stop()
	for _, w := range p.all {
		if w.returned {
			w.busy, w.awaited, w.returned = false, false, false
			w.collect()
		}
	}
}

// expect says whether wait is to wait for the workers that are busy now.
func (p *workerPool) expect(them bool) {
	p.awaited = 0
	for _, w := range p.all {
		if w.awaited = them && w.busy; w.awaited {
			p.awaited++
		}
	}
}
