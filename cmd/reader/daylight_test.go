package main

import (
	"testing"
	"time"

	"gputrack/internal/csvlog"
)

func TestAWindowInTheHourThatDaylightSavingRepeatsHasAHole(t *testing.T) {
	t.Chdir(t.TempDir())
	// The clock goes from 01:00 to 03:00, and then from 02:00 to 04:00.
	change := time.Date(2026, 10, 25, 1, 0, 0, 0, time.UTC)
	l := commandLog(1, 240, always(working))
	l.Start = change.Add(-2 * time.Hour).In(time.FixedZone("", 2*3600))
	l.Edit = func(_ int, rows *csvlog.SpanRows) {
		if rows.End.After(change) {
			rows.End = rows.End.In(time.FixedZone("", 3600))
		}
	}
	save(t, "run.csv", l)
	inJSON(t, "run.csv -s 2026-10-25T02:30").has("totals.gpu_hours", 0.5+1.5).says("so it has a hole")
	inJSON(t, "run.csv -e 2026-10-25T02:29").has("totals.gpu_hours", 1.5+0.5).says("so it has a hole")
	inJSON(t, "run.csv -s 2026-10-25T01:30 -e 2026-10-25T03:29").has("totals.gpu_hours", 3).neverSays("has a hole")
	inJSON(t, "run.csv -s 2026-10-25T02:30+02:00").has("totals.gpu_hours", 2.5).neverSays("has a hole")
}
