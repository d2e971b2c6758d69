package csvlog

import (
	"slices"

	"gputrack/internal/metric"
)

// Most of a row of format 1 is as it was in an earlier row. A stretch is adjacent
// cells that tend to repeat together, as a process's labels and its memory do in
//
//	node7,1001,ann,gmx,0,H100,,39536.0,39536.0,0.0,39536.0,0
//
// The scanner remembers the text of each stretch and the numbers in it. If the text
// comes again, one comparison replaces the steps for all of its cells.

// repetition says in which earlier row a cell is likely to have had the same text.
type repetition uint8

const (
	seldom     repetition = iota
	withLabels            // It is the latest row with the same labels.
	inRound               // It is the row before, since all GPUs of a host have the cell in common.
)

// restlessFields differ from row to row, so remembering their cells would only cost time.
var restlessFields = []Field{
	ProcessMemory, Power, PowerMin, PowerMean, PowerStd, PowerMax, Util, UtilMean,
	EnergyCounter, WorkDone, SampleValue, SentBytes, ReceivedBytes,
}

func repetitionOf(c *Column) repetition {
	place := indexOfMetric(metric.All, c.Metric)
	switch {
	case c.Role == RoleLabel:
		return withLabels
	case c.Role != RoleNumber:
		return seldom
	case c.Field == WorkAge, place >= 0 && metric.All[place].PerHost:
		return inRound
	case place >= 0 && metric.All[place].Always:
		return withLabels
	case place >= 0, slices.Contains(restlessFields, c.Field):
		return seldom
	}
	return withLabels
}

// stretch is the part of a step that is about stretches.
type stretch struct {
	repeats repetition
	// The rest is set only in a stepRecall and its stepRemember.
	number   int     // So many stretches come before it.
	fields   []Field // Its numbers go to these.
	remember *step   // It is the stepRemember.
}

// memo is the latest text of a stretch, with the byte that ends it, and the numbers that it spells.
type memo struct {
	text    []byte
	numbers []number
	misses  int // So many rows on end have had another text.
}

type number struct {
	field Field
	value float64
}

// markStretches puts a stepRecall before each stretch of several steps that follow head,
// and a stepRemember after it. It returns their number.
func markStretches(head *step) (count int) {
	for before := head; before.next != nil; {
		first := before.next
		last := first
		for last.next != nil && last.next.repeats == first.repeats {
			last = last.next
		}
		if first.repeats == seldom || first == last {
			before = last
			continue
		}
		marked := stretch{repeats: first.repeats, number: count, remember: &step{kind: stepRemember, next: last.next}}
		for s := first; s != last.next; s = s.next {
			if s.kind == stepNumber {
				marked.fields = append(marked.fields, s.field)
			}
		}
		marked.remember.stretch = marked
		before.next = &step{kind: stepRecall, next: first, stretch: marked}
		last.next = marked.remember
		before = marked.remember
		count++
	}
	return count
}

// memoOf returns nil while the row's labels are not known. So a memo that belongs
// to labels is renewed only from cells that have been compared with those labels.
func (p *Parser) memoOf(s *step) *memo {
	switch {
	case s.repeats == inRound:
		return &p.memos[s.number]
	case p.guess != nil:
		return &p.guess.memos[s.number]
	}
	return nil
}

// renew is called after a miss. To save time, a stretch that keeps changing is remembered only now and then.
func (m *memo) renew(text []byte, values []float64, fields []Field) {
	const patience, retryEvery = 2, 16
	m.misses++
	if m.misses > patience && m.misses%retryEvery != 0 {
		return
	}
	m.text = append(m.text[:0], text...)
	m.numbers = slices.Grow(m.numbers[:0], len(fields))
	for _, f := range fields {
		m.numbers = append(m.numbers, number{field: f, value: values[f]})
	}
}
