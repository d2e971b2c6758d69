package csvlog

import (
	"io"
	"slices"
)

// worker holds one block and its rows. A core has several, so that it can go on
// while some wait for their turn.
type worker struct {
	buffer *blockBuffer
	parser parser
	busy   bool // from reading a block until it has been handed over
	block  block
	guess  position // at the block's start
	err    error
}

const (
	// Beyond this, cores only wait for the one that is handing rows over.
	maxCores       = 8
	workersPerCore = 3
)

// work reads and parses blocks on one core. It never waits for its turn to
// hand a block over, since waking a core takes as long as parsing a block.
func (p *pass) work(own []*worker) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for p.err == nil {
		// The first worker is the likeliest to be in this core's cache.
		free := slices.IndexFunc(own, func(w *worker) bool { return !w.busy })
		if free < 0 {
			p.freed.Wait()
			continue
		}
		w := own[free]
		w.busy, w.guess = true, position{layout: p.position.layout}
		p.mutex.Unlock()

		p.reading.Lock()
		w.block, w.err = p.blocks.next(w.buffer)
		number := p.issued
		p.issued++
		p.reading.Unlock()
		if w.err == nil {
			w.parser.parse(&w.block, w.guess)
		}

		if p.mutex.Lock(); w.err == io.EOF {
			return
		}
		p.parsed[number] = w
		p.handOver()
	}
}

// handOver delivers the parsed blocks that are next in order. It is called with
// the mutex held; while one is being delivered, no other is next.
func (p *pass) handOver() {
	for w := p.parsed[p.delivered]; w != nil && p.err == nil; w = p.parsed[p.delivered] {
		delete(p.parsed, p.delivered)
		start, err := p.position, w.err
		p.mutex.Unlock()
		if err != nil {
			err = p.atNextLine(err)
		} else {
			if start != w.guess { // a header came in between
				w.parser.parse(&w.block, start)
			}
			err = p.deliver(&w.parser.batch)
		}
		p.mutex.Lock()
		p.delivered, p.position, p.err, w.busy = p.delivered+1, w.parser.batch.end, err, false
		p.freed.Broadcast()
	}
}
