package window

import (
	"strings"
	"testing"
	"time"

	"gputrack/internal/stats"
)

func TestWindowBounds(t *testing.T) {
	at := func(text string) int64 {
		parsed, err := time.Parse("2006-01-02 15:04:05.999999", "2023-06-"+text)
		if err != nil {
			t.Fatal(err)
		}
		return parsed.UnixMicro()
	}
	const offset = 2 * stats.Hour // of the log's wall clock
	for _, c := range []struct{ start, end, first, last string }{
		{"2023-06-01 17:14", "2023-06-02 09:38", "01 15:14:00", "02 07:38:59.999999"},
		{"2023-06-02", "2023-06", "01 22:00:00", "30 21:59:59.999999"},
		{"2023-06-02", "2023-06-02", "01 22:00:00", "02 21:59:59.999999"},
		{"2023/6/1 5", "2023-06-01T05", "01 03:00:00", "01 03:59:59.999999"},
		{"2023-06-01 10:00:00.5", "2023-06-01 10:00:01.25", "01 08:00:00.5", "01 08:00:01.259999"},
		{"2023-06-01T10:00Z", "2023-06-01 10:00:07-05:30", "01 10:00:00", "01 15:30:07.999999"},
		{"1685613600", "@1685613660.5", "01 10:00:00", "01 10:01:00.599999"},
		{"1685613600250", "1685613660000001", "01 10:00:00.25", "01 10:01:00.000001"},
		{"20230601-101530", "logs/nvml_20230602-101530_node1.csv.gz", "01 08:15:30", "02 08:15:30.999999"},
		{"20230602", "run_20230602T1015_2.csv", "01 22:00:00", "02 08:15:59.999999"},
		{"+10m", "-1d", "01 00:10:00", "09 00:00:00"},
	} {
		w, err := Parse(c.start, c.end)
		if err == nil {
			w, err = w.Resolve(stats.Interval{From: at("01 00:00:00"), To: at("10 00:00:00")}, offset)
		}
		first, last := at(c.first), at(c.last)
		if err != nil || !w.Holds(stats.Interval{From: first, To: last}, offset) || w.Holds(stats.Interval{From: first - 1, To: last}, offset) ||
			!w.Holds(stats.Interval{From: first, To: last + 1}, offset) || w.Holds(stats.Interval{From: last + 1, To: last + 1}, offset) || w.Holds(stats.Interval{From: first, To: last + 2}, offset) {
			t.Errorf("%q to %q is not %s to %s UTC: %+v, %v", c.start, c.end, c.first, c.last, w, err)
		}
	}
}

func TestBadWindows(t *testing.T) {
	for _, c := range [][3]string{
		{"2023-06-02", "2023-06-01", "ends before it starts"},
		{"-5m", "-10m", "ends before it starts"},
		{"yesterday", "", "cannot read the time"},
		{"", "03/04/2024", "cannot read the time"},
		{"+ten", "", "cannot read the time"},
		{"2023-02-30", "", "no such day"},
		{"", "2023-06-01 24:00", "no such day"},
	} {
		if _, err := Parse(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q to %q gives %v, want %q", c[0], c[1], err, c[2])
		}
	}
}

func TestTimesOfDay(t *testing.T) {
	wall := func(text string) int64 {
		b, _ := parseBound("2026-04-" + text)
		return b.micros
	}
	for _, c := range []struct{ logs, start, end, want string }{
		{"14T08 14T12", "09:00", "9:38", "14 09:00 to 14 09:38"},
		{"14T10 14T12", "09:00", "", "14 09:00 to"},
		{"14T10 14T12", "", "13:00", "to 14 13:00"},
		{"14T22 15T10", "09:00", "", "15 09:00 to"},
		{"14T22 15T10", "", "23:00", "to 14 23:00"},
		{"14T22 15T10", "23:00", "01:00", "14 23:00 to 15 01:00"},
		{"10T12 10T14 14T08 14T12", "09:00", "09:38", "14 09:00 to 14 09:38"},
		{"10T00 20T00", "2026-04-14 09:00", "09:38", "14 09:00 to 14 09:38"},
		{"10T00 20T00", "23:00", "2026-04-14 01:00", "13 23:00 to 14 01:00"},
		{"14T08 16T08", "09:00", "09:38", `fits 2 days: 2026-04-14, 2026-04-15; name one, as in -s "2026-04-14 09:00"`},
		{"14T09:00:05 15T10", "09:00", "", "fits 2 days"},
		{"14T08 14T12", "10:00", "09:00", "ends before it starts"},
		{"14T08 14T23:30 15T00 15T06", "07:00", "", "14 07:00 to"},
		{"14T08 14T12", "13:00", "14:00", "14 13:00 to 14 14:00"},
		{"10T00 10T12 14T22 15T10", "23:00", "01:00", "fits 2 days: 2026-04-09, 2026-04-14"},
	} {
		var logs []stats.Interval
		for ends := strings.Fields(c.logs); len(ends) > 0; ends = ends[2:] {
			logs = append(logs, stats.Interval{From: wall(ends[0]), To: wall(ends[1])})
		}
		w, _ := Parse(c.start, c.end)
		w, err := w.OnDay(logs)
		spell := func(b Bound) string {
			if b.Anchor != WallClock {
				return ""
			}
			return time.UnixMicro(b.micros).UTC().Format("02 15:04")
		}
		if got := strings.TrimSpace(spell(w.Start) + " to " + spell(w.End)); err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %s, %v", c, got, err)
		}
	}
}

func TestEndThatWasMeantFromTheStart(t *testing.T) {
	first := time.Date(2026, 4, 14, 0, 0, 0, 0, time.UTC).UnixMicro()
	rows := stats.Interval{From: first, To: first + 12*stats.Hour}
	for start, want := range map[string]string{
		"+1h": "-s +1h -e +1h30m", "-1h": "-s -1h -e -30m", "-10m": "-s -10m -e -0", "09:00": "-s 09:00 -e 09:30:00",
		"2026-04-14 09:00": `-s "2026-04-14 09:00" -e "2026-04-14 09:30:00"`, "2026-04-14T09:00+02:00": "-e 2026-04-14T07:30:00Z",
	} {
		w, _ := Parse(start, "+30m")
		w, _ = w.OnDay([]stats.Interval{rows})
		if _, err := w.Resolve(rows, 0); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("-s %s gives %v, want %s", start, err, want)
		}
	}
}

func TestEdgesOfAWindow(t *testing.T) {
	// The log's wall clock is an hour ahead, so the window covers its minutes 0 to 2.
	const offset, end = stats.Hour, 2 * stats.Minute
	w, _ := Parse("1970-01-01 01:00", "1970-01-01 01:01")
	if got := w.Clip(stats.Interval{From: -5, To: end + 5}, offset); got != (stats.Interval{From: 0, To: end}) {
		t.Errorf("a longer interval is clipped to %v", got)
	}
	for i, want := range map[stats.Interval]bool{
		{From: -5, To: -1}: false, {From: -5, To: 0}: true, {From: 1, To: 5}: true, {From: 2, To: end - 2}: false,
		{From: end, To: end + 5}: true, {From: end + 1, To: end + 5}: false,
	} {
		if w.HasBoundaryIn(i, offset) != want {
			t.Errorf("an edge is in or next to %v: want %t", i, want)
		}
	}
}

func TestMargins(t *testing.T) {
	w, _ := Parse("+10m", "-5m")
	if got := w.String(); got != "from 10m after its start up to 5m before its end" {
		t.Errorf("the window reads %q", got)
	}
	if w.IsOpen() || !w.NeedsAllRows() || !w.WithoutMargins().IsOpen() {
		t.Errorf("%+v is not made of two margins, one of which needs the last row", w)
	}
	rows := stats.Interval{From: 0, To: stats.Hour}
	fixed, _ := w.Resolve(rows, 0)
	if got := fixed.Clip(rows, 0); got != (stats.Interval{From: 10 * stats.Minute, To: 55 * stats.Minute}) {
		t.Errorf("an hour is clipped to %v", got)
	}
	start, _ := Parse("", "+30m")
	if start.WithoutMargins() != start || start.IsOpen() || start.NeedsAllRows() {
		t.Error("the first half hour is taken for a margin, for everything, or to need the last row")
	}
}
