package observe

import (
	"math"

	"gputrack/internal/csvlog"
	"gputrack/internal/stats"
)

// This file finds whom a row is about. The work is done once for each of the parser's labels, not for each row.

// maxLabels bounds memory when processes keep changing.
const maxLabels = 1 << 14

// subject is what each row needs to know of its labels. Having it in one place spares a chain of pointers.
type subject struct {
	*Labels
	accumulator *accumulator

	spans, hasEvents, hasPID, hasWork, wholeGPU bool
}

// forgetLabels cannot reach the parser's labels to clear their Slot. So
// slots are never used twice, and one below firstSlot has no subject.
func (r *Reader) forgetLabels() {
	r.firstSlot += len(r.subjects)
	r.subjects = r.subjects[:0]
	clear(r.places)
}

// readLabels returns the subject of a row's first line, and notes what its further lines say.
func (r *Reader) readLabels(lines []csvlog.Record) *subject {
	first, last := &lines[0], &lines[len(lines)-1]
	s := r.subjectOf(first.Labels)
	if s == nil || len(lines) == 1 {
		return s
	}
	r.further = r.further[:0]
	for i := 1; i < len(lines); i++ {
		r.further = append(r.further, r.subjectOf(lines[i].Labels).Labels)
	}
	if a := s.accumulator; a.Observation != nil && !a.hasProcesses(r.further) {
		r.emit(a)
	}
	if first.Time == NoTime {
		r.file.UntimedRounds = true
	} else {
		at := r.timeOf(first)
		r.file.Rows.Include(stats.Interval{From: at, To: at + last.Time - first.Time}, r.offsetOf(first))
	}
	return s
}

// subjectOf returns nil for a line that is not about a GPU.
func (r *Reader) subjectOf(from *csvlog.Labels) *subject {
	if from.Slot < r.firstSlot {
		if len(r.subjects) == maxLabels {
			r.forgetLabels()
		}
		from.Slot = r.firstSlot + r.placeOf(r.labelsOf(from))
	}
	return r.subjects[from.Slot-r.firstSlot]
}

// labelsOf returns nil for a line that is not about a GPU.
func (r *Reader) labelsOf(from *csvlog.Labels) *Labels {
	layout := from.Layout
	if len(r.accumulators) == 0 {
		r.file.Kind = layout.Kind
	}
	lacksGPU := layout.NamesGPU && from.GPU == ""
	if layout.Kind != csvlog.GPULog || lacksGPU {
		return nil
	}
	if own := capabilitiesOf(layout, r.options.Scope); r.capabilities == nil || *r.capabilities != own {
		r.capabilities = new(own)
	}
	l := newLabels(from, r.file, r.capabilities)
	l.Series = r.seriesOf(l.Device)
	l.Excluded = r.options.Filter.excludes(l)
	r.file.noteNames(l, r.options.Filter)
	return l
}

// placeOf finds or adds the subject with these labels, which may be nil.
//
// Each core that parses has labels of its own. Those that are equal get one
// subject here, so that all later stages can tell like rows by comparing pointers.
func (r *Reader) placeOf(l *Labels) int {
	place := len(r.subjects)
	if l == nil {
		r.subjects = append(r.subjects, nil)
		return place
	}
	if l.Events == nil {
		if earlier, known := r.places[*l]; known {
			return earlier
		}
		r.places[*l] = place
	}
	r.subjects = append(r.subjects, &subject{
		Labels: l, accumulator: r.accumulators[l.Series],
		spans: l.Spans, hasEvents: l.Events != nil, hasPID: l.PID != NoPID,
		hasWork: l.Spans && l.WorkUnit != "", wholeGPU: l.Scope == WholeGPU,
	})
	return place
}

func (r *Reader) seriesOf(device Device) int {
	if _, known := r.series[device]; !known {
		r.series[device] = len(r.accumulators)
		r.accumulators = append(r.accumulators, &accumulator{lastPower: unknown, emittedTo: math.MaxInt64})
	}
	return r.series[device]
}

func (f *File) noteNames(l *Labels, filter Filter) {
	for _, c := range filter {
		if f.Names == nil {
			f.Names = map[Name]bool{}
		}
		f.Names[l.name(c.Noun)] = true
	}
}
