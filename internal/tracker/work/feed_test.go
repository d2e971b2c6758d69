package work

import (
	"testing"
	"testing/synctest"
	"time"

	"gputrack/internal/tracker/marks"
)

func TestReportKeepsItsAgeWhateverThePollsClockSays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		feed := NewFeed(func() {}, func(string) {})
		feed.AddReports([]marks.Batch{{Lines: []string{"nonsense", "5 steps"}, At: time.Now()}})
		time.Sleep(3 * time.Second)
		poll := time.Now().Add(time.Hour)
		if report := feed.Take(poll); report.Done != 5 || poll.Sub(report.At) != 3*time.Second {
			t.Errorf("at %v the report is %v", poll, report)
		}
		if again := feed.Take(poll); again.Known() {
			t.Errorf("it comes again as %v", again)
		}
	})
}

func TestRestartIsLoggedThoughNoFurtherReportComes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		feed := NewFeed(func() {}, func(message string) { t.Error(message) })
		for _, line := range []string{"10 steps", "20 steps", "1 steps"} {
			time.Sleep(2 * time.Second)
			feed.AddReports([]marks.Batch{{Lines: []string{line}, At: time.Now()}})
		}
		// The lower total is held for three pauses.
		time.Sleep(5900 * time.Millisecond)
		if got := feed.Take(time.Now()).Done; got != 20 {
			t.Errorf("during the hold the total is %v, want 20", got)
		}
		time.Sleep(time.Second)
		if got := feed.Take(time.Now()).Done; got != 1 {
			t.Errorf("after the hold the total is %v, want 1", got)
		}
	})
}
