package driver

import (
	"slices"
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gputrack/internal/tracker/gpu"
)

// queuedEvents gives its events, and then times out.
type queuedEvents struct {
	nvml.EventSet
	events []nvml.EventData
}

func (q *queuedEvents) Wait(uint32) (nvml.EventData, nvml.Return) {
	if len(q.events) == 0 {
		return nvml.EventData{}, nvml.ERROR_TIMEOUT
	}
	event := q.events[0]
	q.events = q.events[1:]
	return event, nvml.SUCCESS
}

func (b *fakeBoard) RegisterEvents(uint64, nvml.EventSet) nvml.Return { return b.ret }

func TestBoardThatWasRefusedIsRegisteredAtTheNextTry(t *testing.T) {
	const ok, lost = nvml.SUCCESS, nvml.ERROR_GPU_IS_LOST
	var set xidSet
	board := new(fakeBoard)
	// Once it is in the set, the driver is not asked again.
	for i, step := range []struct{ answer, want nvml.Return }{{lost, lost}, {lost, lost}, {ok, ok}, {lost, ok}} {
		board.ret = step.answer
		if got := set.add(board, "a"); got != step.want {
			t.Errorf("try %d gives %d, want %d", i, got, step.want)
		}
	}
}

func TestStormOfXidsIsTakenInPartsAndNoneIsLost(t *testing.T) {
	board := new(fakeBoard)
	event := nvml.EventData{Device: board, EventData: 79, GpuInstanceId: 1, ComputeInstanceId: 2}
	set := xidSet{set: &queuedEvents{events: slices.Repeat([]nvml.EventData{event}, maxXids+1)}}
	set.add(board, "a")
	if got := len(set.take()); got != maxXids {
		t.Errorf("the first look takes %d errors", got)
	}
	want := []gpu.Xid{{UUID: "a", Code: 79, Instance: gpu.Instance{GPU: 1, Compute: 2}}}
	if got := set.take(); !slices.Equal(got, want) {
		t.Errorf("the second takes %v, want %v", got, want)
	}
}
