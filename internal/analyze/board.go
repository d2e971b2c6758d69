package analyze

import "gputrack/internal/stats"

// boardKey is a board with MIG instances, in the totals or within one group.
type boardKey struct {
	uuid    string
	grouped bool
	group   string
}

// board counts a board's time and energy once, however many instances report them.
type board struct {
	all, inUse boardLedger
}

type boardLedger struct {
	ledger stats.Ledger
	usage  stats.Usage
}

// add takes each span as a log of its own, so that only its fresh part counts.
func (b *boardLedger) add(span stats.Span) {
	b.ledger.BeginLog(false)
	if b.ledger.Fresh(span.Interval) > 0 {
		b.ledger.AddSpan(&b.usage, span)
	}
}

func (b *boardLedger) pass(span stats.Span) {
	b.ledger.BeginLog(false)
	b.ledger.Pass(span)
}

func (b *board) usage() stats.Usage {
	b.all.ledger.Close()
	b.inUse.ledger.Close()
	return b.all.usage.WithUseOf(b.inUse.usage)
}

func (c *collector) boardFor(key boardKey) *board {
	if c.boards[key] == nil {
		c.boards[key] = &board{}
	}
	return c.boards[key]
}

func (c *collector) addToBoard(t *track, s *share, span stats.Span) {
	for _, key := range []boardKey{{uuid: t.Board}, {t.Board, true, s.name}} {
		b := c.boardFor(key)
		if b.all.add(span); span.InUse > 0 {
			b.inUse.add(span)
		} else {
			b.inUse.pass(span)
		}
	}
}

func (c *collector) passOverBoard(t *track, span stats.Span) {
	b := c.boardFor(boardKey{uuid: t.Board})
	b.all.pass(span)
	b.inUse.pass(span)
}
