package analyze

import (
	"cmp"
	"math"
	"slices"

	"gputrack/internal/csvlog"
	"gputrack/internal/stats"
)

// Where logs overlap, the earliest counts. This file has what a later one can
// still add, because the earlier could not tell it, and says what it cannot.

// takeOverIdleTime handles a span with a tracked process in time at which the
// earlier logs tracked none, as when each rank's tracker sees all GPUs but
// follows only its own rank. It returns the share of the span that was such time.
func (t *track) takeOverIdleTime(to *target, r *reading) float64 {
	length := t.idle.Overlap(r.Interval) - t.takenOver.Overlap(r.Interval)
	if to.scope != Tracked || r.inUse != 1 || length <= 0 {
		return 0
	}
	for _, idle := range t.idle {
		if part := (stats.Interval{From: max(idle.From, r.From), To: min(idle.To, r.To)}); part.Length() > 0 {
			t.takenOver.Add(part)
		}
	}
	from := to.share
	if from.Usage.IdleTime() < length {
		from = slices.MaxFunc(t.ordered, func(a, b *share) int { return cmp.Compare(a.Usage.IdleTime(), b.Usage.IdleTime()) })
	}
	to.share.Usage.TakeOver(&from.Usage, min(length, from.Usage.IdleTime()), r.power.mean)
	if memory := &t.Bins.Cells(r.Interval)[MemoryBins]; memory.Max == 0 {
		*memory = stats.Cell{}
	}
	return float64(length) / float64(r.Length())
}

// takeFromDuplicate handles rows whose time has been counted in full.
func (t *track) takeFromDuplicate(c *collector, to *target, rows []csvlog.Record, r *reading) error {
	if err := c.admitProcesses(t, rows, r.From); err != nil {
		return &csvlog.Problem{Line: rows[0].Line, Cause: err}
	}
	t.processes.add(rows, r, c.request.Reading.Metrics, true)
	t.addMetrics(c, to, rows, r, t.earlierMetrics)
	t.EverOccupied = t.EverOccupied || rows[0].Labels.PID != csvlog.NoPID
	if t.lacksMemory && !to.spans && r.inScope && r.memory.mean >= 0 {
		// As when one nvidia-smi logs power and another memory.
		to.share.Memory.Add(r.memory.mean)
		to.share.Polls = max(to.share.Polls, to.share.Memory.Count())
		r.memory.addTo(&t.Bins.Cells(r.Interval)[MemoryBins], 1)
		t.addFacts(&rows[0], r.Interval, 1)
		return nil
	}
	if r.Length() > 0 || !to.spans {
		t.warnOfOtherProcess(c, rows)
	}
	t.unseenPeak.include(r, c.logName)
	return nil
}

// unseenPeak is the highest memory in rows that did not count.
type unseenPeak struct {
	mib float64
	log string
}

func (p *unseenPeak) include(r *reading, log string) {
	if r.inScope && r.memory.high > p.mib {
		*p = unseenPeak{r.memory.high, log}
	}
}

func (t *track) warnOfOtherProcess(c *collector, rows []csvlog.Record) {
	for i := 0; i < len(rows) && t.warnedInLog != len(c.logs) && len(t.pids) < maxPIDs && !t.repeatedRows; i++ {
		if pid := rows[i].Labels.PID; pid != csvlog.NoPID && !slices.Contains(t.pids, pid) {
			t.warnedInLog = len(c.logs)
			c.warnings.add("overlap", "%s watched %s at the same time as an earlier log but holds a different process (PID %d); "+
				"where both have one, only the earlier log counts, and --by process shows both", c.logName, t.ID, pid)
		}
	}
}

func (t *track) warnOfUnseenPeak(w *warnings) {
	if peak := t.unseenPeak; peak.mib*stats.Complete > t.Memory.Max() {
		w.add("unseen peak", "%s saw a higher peak on %s (%v MiB) at a time for which an earlier log counts; read it alone for its figures",
			peak.log, t.Title(), math.Round(peak.mib))
	}
}
