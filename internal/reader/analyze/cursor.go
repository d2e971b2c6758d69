package analyze

import (
	"gputrack/internal/reader/observe"
	"gputrack/internal/reader/timeline"
	"gputrack/internal/stats"
)

// cursor is how far one of a GPU's timelines has been read: that of all logs, or that of a run.
type cursor struct {
	latest latestPrimary

	// These are of the latest primary segment that counted.
	current      *subtotal
	labels       *observe.Labels
	lost         bool
	phaseBegins  bool  // The next one begins a phase, even if that has the same name.
	leftAtOffset int32 // The clock had this offset when the GPU left the window. It is observe.NoZone until then.
}

func newCursor() cursor { return cursor{leftAtOffset: observe.NoZone} }

// latestPrimary is what it takes to tell whether there is a gap after a timeline's latest primary segment.
type latestPrimary struct {
	subtotal *subtotal
	end      int64
	offset   int32
	counted  bool // It lies in the selection.
	goesOn   bool // Its tracker did not stop, so time that is missing after it is a gap.
}

// follow moves on to a segment of the subtotal, and notes the time that is missing before it.
// The segment had the time uncut before the window cut it.
func (s *subtotal) follow(seg *timeline.Segment, uncut stats.Interval, counts bool) {
	before := &s.cursor.latest
	if end, follows := seg.Follows(); follows && (before.subtotal == nil || end > before.end) {
		*before = latestPrimary{subtotal: s, end: end, goesOn: true}
	}
	// The time between two runs is not missing, unless one log has both.
	if uncut.From > before.end && before.goesOn && (before.subtotal.run == s.run || before.subtotal.log == s.log) {
		hole := stats.Interval{From: before.end, To: uncut.From}
		// The window may begin or end in the hole, so either neighbour can be the one that counts.
		if counts {
			s.miss(hole, seg)
		} else if before.counted && (s.isOfRun() || !before.subtotal.closed) {
			before.subtotal.miss(hole, seg)
		}
	}
	*before = latestPrimary{
		subtotal: s,
		end:      uncut.To,
		offset:   seg.Offset,
		counted:  counts,
		goesOn:   !seg.Stops() || uncut.To != seg.Whole.To,
	}
}

// miss notes time without rows that comes before a segment.
func (s *subtotal) miss(hole stats.Interval, next *timeline.Segment) {
	hole = s.selectedPart(hole, next.Offset)
	// Before a tracker's first poll lies the time between two executions.
	if hole.Length() == 0 || isFirstPoll(next) {
		return
	}
	s.Usage.Miss(hole.Length())
	// A spreadsheet may have rounded the times of spans.
	slack := max(stats.Second, next.Whole.Length()/int64(next.Rows)/20)
	if next.Spans && hole.Length() <= slack {
		return
	}
	s.gpu.Gaps.Add(hole)
	s.gpu.open.holes.Add(hole)
}
