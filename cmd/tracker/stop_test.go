package main

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"gputrack/internal/tracker/record"
)

func TestDiskGetsLessTimeForTheLastRowsAfterASignal(t *testing.T) {
	for signalled, want := range map[bool]time.Duration{false: 10 * time.Second, true: 1500 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			s := &stopper{overdue: make(chan struct{}), stop: func(error) {}}
			if signalled {
				s.stopSoon(errors.New("the first signal"))
				s.stopSoon(errors.New("the second"))
			}
			start := time.Now()
			deadline, cancel := s.deadline()
			defer cancel()
			<-deadline.Done()
			if took := time.Since(start); took != want {
				t.Errorf("it gets %v, want %v", took, want)
			}
		})
	}
}

func TestRequestsForRowsGiveUpOnARecorderThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &recording{marks: make(chan record.Mark, 1)}
		start := time.Now()
		_, written := r.requestAndWait(record.Mark{})
		r.request(record.Mark{})
		if took := time.Since(start); written || took != 1100*time.Millisecond {
			t.Errorf("they take %v; the row counts as written: %v", took, written)
		}
	})
}

func TestMarkDuringTheStartNamesTheFirstPhaseOrWaitsForItsRow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &recording{marks: make(chan record.Mark, 1), recorder: new(record.Recorder)}
		r.marks <- record.Mark{Phase: "setup"}
		r.takeFirstPhase()
		r.marks <- record.Mark{Event: "signal"}
		r.takeFirstPhase()
		if waiting := <-r.marks; r.recorder.Phase != "setup" || waiting.Event != "signal" {
			t.Errorf("the phase is %q, and %+v waits", r.recorder.Phase, waiting)
		}
	})
}
