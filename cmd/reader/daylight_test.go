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
	text(t, "run.csv -s 02:30").says("so it has a hole")
	inJSON(t, "run.csv -s 2026-10-25T01:30 -e 2026-10-25T03:29").has("totals.gpu_hours", 3).neverSays("has a hole")
	inJSON(t, "run.csv -s 2026-10-25T02:30+02:00").has("totals.gpu_hours", 2.5).neverSays("has a hole")
}

func TestRunsOfSummerAndWinterHaveNoHoleInTheirWindows(t *testing.T) {
	t.Chdir(t.TempDir())
	summer := commandLog(1, 30, always(working))
	summer.Job, summer.Start = "1", time.Date(2026, 10, 24, 12, 0, 0, 0, time.FixedZone("", 2*3600))
	winter := summer
	winter.Job, winter.Start = "2", time.Date(2026, 10, 26, 12, 0, 0, 0, time.FixedZone("", 3600))
	save(t, "study/1.csv", summer)
	save(t, "study/2.csv", winter)
	inJSON(t, "--compare study -e +10m").has("runs.0.wall_s", 600, "runs.1.wall_s", 600).neverSays("has a hole")
}
