package record

import (
	"syscall"
	"time"

	"gputrack/internal/csvlog"
	"gputrack/internal/tracker/host"
)

const (
	// Between rows the host is read as often as this share of a core pays for,
	// which finds brief peaks of memory.
	hostBudgetDivisor = 7500
	hostMaxCredit     = 15 * time.Millisecond
)

// hostSide reads the host for the rows of all GPUs. /proc can block, so a worker does it.
type hostSide struct {
	r      *Recorder
	worker *worker
	// The worker's while it is busy.
	asked   tick
	reading host.Reading
	cost    time.Duration

	told     map[string]bool // what is unavailable
	whole    hostSpan        // the run
	looked   bool
	began    time.Duration // the steady count at the first look
	previous time.Duration // and at the latest
	credit   time.Duration // of CPU time, as of then
	// rising is set when the latest look found a new peak. The next look then does not
	// wait for credit, since memory that grows fast may reach the limit within seconds.
	rising bool
}

func newHostSide(r *Recorder) *hostSide {
	h := &hostSide{r: r, credit: hostMaxCredit, told: map[string]bool{"": true}}
	h.worker = r.workers.add(func() {
		before := cpuTime()
		h.reading = r.ReadHost(h.asked.at)
		h.cost = cpuTime() - before
	}, h.collect)
	return h
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func (h *hostSide) begin(t tick) {
	if h.r.ReadHost == nil || h.worker.busy() || h.asked.last {
		return
	}
	if !h.looked {
		h.began = t.steady
	}
	elapsed := t.steady - h.previous
	credit := min(h.credit+elapsed/hostBudgetDivisor, hostMaxCredit)
	// Whatever they cost, looks after 1, 4 and 16 s catch a command that ends before its second row.
	overdue := elapsed >= 3*(h.previous-h.began)
	wantedBetweenRows := (credit > 0 || overdue || h.rising) && !h.r.virtual
	due := elapsed >= slowEvery && (t.row || wantedBetweenRows)
	if due || t.last || !h.looked {
		h.asked = t
		h.credit = max(credit, -hostMaxCredit)
		h.r.workers.start(h.worker)
	}
}

// awaitForRow gives the look that a row needs up to timeout. On a busy node it takes longer than the GPUs do.
func (h *hostSide) awaitForRow(t tick, timeout time.Duration) {
	isOfThisTick := h.asked.steady == t.steady
	if h.worker.busy() && isOfThisTick {
		h.worker.call.Wait(timeout)
	}
	if t.last && h.worker.busy() && !h.worker.call.Finished() {
		h.r.Note("the host's side lacks the end of the run, as /proc did not answer in time")
	}
}

func (h *hostSide) collect() {
	// A look that outlasts its tick has seen what the job used meanwhile, so that time is part of it.
	// One that is taken in at its own tick ends there, and the rows' rates then add up to what was used.
	end := min(h.asked.steady+h.worker.took, h.r.now)
	look := hostLook{
		levels: h.reading.Levels(), amounts: h.reading.Amounts(),
		at: h.asked.at, length: end - h.previous, isFirst: !h.looked,
	}
	h.looked, h.previous = true, end
	// A run has few new peaks, and paying for their looks would put off the later ones.
	if !h.rising {
		h.credit -= h.cost
	}
	h.rising = false
	h.whole.add(look)
	const oomNote = "the kernel has killed a process of the job for lack of host memory"
	if h.reading.OOMKill {
		h.r.Warn(oomNote)
	}
	for _, s := range h.r.series {
		if s.standby {
			continue
		}
		s.host.add(look)
		if h.reading.OOMKill {
			s.remarks.add(csvlog.EventOOMKill, oomNote)
			s.urgent = true // The rest of the job may be next.
		}
		if !h.told[h.reading.Unavailable] {
			s.remarks.add(eventUnavailable, "unavailable: "+h.reading.Unavailable)
		}
	}
	h.told[h.reading.Unavailable] = true
}
