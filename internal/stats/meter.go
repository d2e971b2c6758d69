package stats

import "math"

// meter turns a GPU's cumulative energy counter into energy per span. Not
// every span has a reading, so spans wait here until the next one comes.
type meter struct {
	hasCounter bool
	counter    float64 // in joules, at the start of the first waiting span
	waiting    []waitingSpan
}

type waitingSpan struct {
	usage    *Usage
	length   int64
	inUse    float64
	integral float64 // mean power times length, in joules
}

// maxWaiting bounds memory when a counter stops being readable.
const maxWaiting = 256

func (m *meter) add(span waitingSpan, counter float64) {
	if len(m.waiting) == 0 && m.hasCounter && counter >= m.counter { // the usual case
		span.settle(counter - m.counter)
		m.counter = counter
		return
	}
	if last := len(m.waiting) - 1; last >= 0 && m.waiting[last].usage == span.usage && m.waiting[last].inUse == span.inUse &&
		math.IsNaN(m.waiting[last].integral) == math.IsNaN(span.integral) {
		m.waiting[last].length += span.length
		m.waiting[last].integral += span.integral
	} else if span.length > 0 {
		m.waiting = append(m.waiting, span)
	}
	switch {
	case m.hasCounter && counter >= m.counter:
		m.share(counter - m.counter)
		m.counter = counter
	case m.hasCounter && counter < m.counter && len(m.waiting) == 1 && math.IsNaN(m.waiting[0].integral):
		// A reset, and no power to stand in: what was counted since is all there is.
		m.share(counter)
		m.counter = counter
	case counter == counter || !m.hasCounter || len(m.waiting) > maxWaiting:
		m.restart(counter)
	}
}

// share divides the counter's rise among the waiting spans, by their integrated power or else their length.
func (m *meter) share(rise float64) {
	var integral, length float64
	for _, w := range m.waiting {
		integral += w.integral
		length += float64(w.length)
	}
	for _, w := range m.waiting {
		if integral > 0 {
			w.settle(rise * (w.integral / integral))
		} else {
			w.settle(rise * (float64(w.length) / length))
		}
	}
	m.waiting = m.waiting[:0]
}

// settle books the span's part of the counter's rise.
func (w *waitingSpan) settle(joules float64) {
	if w.length == 0 {
		return
	}
	u := w.usage
	u.addEnergy(w.length, joules, joules*w.inUse)
	u.byCounter += w.length
	if w.integral > 0 {
		u.checkedCounter += joules
		u.checkedIntegral += w.integral
	}
}

// restart integrates power for the waiting spans, which no rise will account
// for, and counts from this reading, if it is one.
func (m *meter) restart(counter float64) {
	for _, w := range m.waiting {
		w.usage.addEnergy(w.length, w.integral, w.integral*w.inUse)
	}
	m.waiting, m.counter, m.hasCounter = m.waiting[:0], counter, counter == counter
}
