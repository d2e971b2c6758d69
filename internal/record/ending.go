package record

import (
	"context"
	"errors"
)

// Ending is a cause to stop that also has an event token, such as a command's exit status.
type Ending struct{ Event, Note string }

func (e Ending) Error() string { return e.Note }

func endingOf(ctx context.Context) (event string) {
	ending, _ := errors.AsType[Ending](context.Cause(ctx))
	return ending.Event
}

// Note puts a remark into each GPU's next row. Only Config.Select may call it.
func (r *Recorder) Note(note string) {
	for _, s := range r.series {
		s.remarks.add("", note)
	}
}
