package report

import (
	"testing"

	"gputrack/internal/reader/analyze"
	"gputrack/internal/stats"
)

// between is a report on a log of two polls.
func between(t *testing.T, first, last string) *Report {
	log := "timestamp, index, power.draw [W]\n" + first + ", 0, 100 W\n" + last + ", 0, 100 W\n"
	return reportOn(t, log, analyze.ByGPU)
}

func TestATableLeavesOutThePartOfADateThatNeverChanges(t *testing.T) {
	for last, want := range map[string]string{
		"2026-12-30 23:00:00": "22:10:05",
		"2026-12-31 01:00:00": "Dec 30 22:10",
		"2027-01-01 01:00:00": "2026-12-30 22:10",
	} {
		r := between(t, "2026-12-30 22:10:05", last)
		if got := r.clockTime(r.Start); got != want {
			t.Errorf("up to %s: got %q, want %q", last, got, want)
		}
	}
}

func TestTimesNameTheirZoneIfDaylightSavingChangedIt(t *testing.T) {
	r := between(t, "2026-03-29T01:00:00+01:00", "2026-03-29T04:00:00+02:00")
	expect(t, r.windowInWords(), "2026-03-29 01:00:00 UTC+01:00 to 2026-03-29 04:00:00 UTC+02:00 (2 h)")

	all := stats.Interval{From: r.Start.Micros, To: r.End.Micros}
	expect(t, r.intervalInWords(all), "2026-03-29 01:00 to 03:00 UTC+01:00")
}
