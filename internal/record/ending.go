package record

import (
	"context"
	"errors"
	"runtime"
)

// Ending is a cause to stop that also has an event token, such as a command's exit status.
type Ending struct{ Event, Note string }

func (e Ending) Error() string { return e.Note }

func endingOf(ctx context.Context) (event string) {
	ending, _ := errors.AsType[Ending](context.Cause(ctx))
	return ending.Event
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
	runtime.Gosched() // to the log's goroutine
}

// Note puts a remark into each GPU's next row. Only Config.Select may call it.
func (r *Recorder) Note(note string) {
	for _, s := range r.series {
		s.remarks.add("", note)
	}
}
