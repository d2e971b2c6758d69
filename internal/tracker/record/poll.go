package record

import (
	"fmt"
	"runtime"
	"time"
)

const (
	// After promptTimeout, the rows of the devices that have answered go ahead.
	promptTimeout = 50 * time.Millisecond
	// An answer that takes more than maxTimeout is collected at a later tick.
	maxTimeout = 400 * time.Millisecond
)

// pollAll polls every device that is not still busy with an earlier tick, and queues the rows that are due.
func (r *Recorder) pollAll(t tick, timeout time.Duration) error {
	r.now = t.steady
	t.phase = r.Phase
	if t.Phase != "" {
		r.Phase = t.Phase
	}
	r.settleEarlierTicks(t, timeout)
	r.startReading(t)
	r.collectAnswers(t, timeout)
	for _, s := range r.series {
		s.end(t)
	}
	r.releaseRows(t.at, true)
	for _, message := range r.takeMessages() {
		r.Warn(message)
	}
	if r.virtual {
		return r.out.Throttle()
	}
	return r.out.Flush()
}

// settleEarlierTicks takes in late answers, and ends the spans that must not take in this tick's poll.
func (r *Recorder) settleEarlierTicks(t tick, timeout time.Duration) {
	if t.stepped != 0 {
		r.Warn(clockStepNote(t.stepped))
		clear(r.newestShared)
	}
	if t.Urgent {
		r.saveSpans(t)
	}
	// Only the last row is worth waiting for a device that has been slow before.
	if t.last {
		r.host.begin(t) // The host goes ahead of the GPUs, since no later row could take its answer.
		r.workers.collectLate(timeout)
	} else {
		r.workers.collectLate(0)
	}
	if t.stepped != 0 {
		r.endSpansBeforeStep(t)
	}
}

func clockStepNote(step time.Duration) string {
	return fmt.Sprintf("the clock stepped by %v", step.Round(time.Millisecond))
}

// saveSpans writes the polls so far without waiting for another. Slurm's
// SIGKILL follows the end of a script sooner than a driver answers.
func (r *Recorder) saveSpans(t tick) {
	for _, s := range r.series {
		if s.span.polls > 0 {
			s.remarks.add(t.Event, t.Note)
			s.closeSpan()
		}
	}
	r.releaseRows(t.at, true)
	r.out.Flush()
	runtime.Gosched() // This lets the log's goroutine write.
}

func (r *Recorder) startReading(t tick) {
	if t.Reselect {
		clear(r.processes.known)
	}
	r.processes.nextTick(t.row)
	r.takeArrivals()
	r.takeWork(t)
	r.host.begin(t) // At the last tick, this is for a host that was still busy with an earlier look.
	if r.xids != nil {
		r.xids.begin(t)
	}
	for _, s := range r.series {
		s.begin(t)
	}
	if r.network != nil {
		r.network.begin(t)
	}
}

func (r *Recorder) takeArrivals() {
	if r.Arrivals == nil {
		return
	}
	devices, standby := r.Arrivals()
	for _, device := range devices {
		r.series = append(r.series, newSeries(r, device, false))
		r.Warn(fmt.Sprintf("%v has turned up, and is recorded from here on", device.Info()))
	}
	for _, device := range standby {
		r.series = append(r.series, newSeries(r, device, true))
	}
}

// takeWork has the latest report wait for each device's next poll.
func (r *Recorder) takeWork(t tick) {
	if r.TakeWork == nil {
		return
	}
	report := r.TakeWork(t.at)
	if !report.Known() {
		return
	}
	for _, s := range r.series {
		s.work = report
	}
}

func (r *Recorder) collectAnswers(t tick, timeout time.Duration) {
	deadline := time.Now().Add(timeout)
	if t.row {
		r.host.awaitForRow(t, timeout-promptTimeout)
	}
	r.workers.collect(min(timeout, promptTimeout))
	r.rereadJoined()
	if !r.workers.anyAwaited() {
		return
	}
	r.releaseRows(t.at, t.Event != "")
	r.out.Flush() // Its error lasts, and pollAll returns it.
	r.workers.collect(time.Until(deadline))
}

// rereadJoined polls again the devices that have just left standby. Their
// first row needs what a standby poll does not read, such as the energy counter.
func (r *Recorder) rereadJoined() {
	for _, s := range r.series {
		if s.justJoined {
			s.begin(s.asked)
		}
	}
}
