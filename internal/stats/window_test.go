package stats

import (
	"strings"
	"testing"
	"time"
)

func TestWindowBounds(t *testing.T) {
	at := func(text string) int64 {
		parsed, err := time.Parse("2006-01-02 15:04:05.999999", "2023-06-"+text)
		if err != nil {
			t.Fatal(err)
		}
		return parsed.UnixMicro()
	}
	const offset = 2 * Hour // of the log's wall clock
	for _, c := range []struct{ start, end, first, last string }{
		{"2023-06-01 17:14", "2023-06-02 09:38", "01 15:14:00", "02 07:38:59.999999"},
		{"2023-06-02", "2023-06-02", "01 22:00:00", "02 21:59:59.999999"},
		{"2023/6/1 5", "2023-06-01T05", "01 03:00:00", "01 03:59:59.999999"},
		{"2023-06-01 10:00:00.5", "2023-06-01 10:00:01.25", "01 08:00:00.5", "01 08:00:01.259999"},
		{"2023-06-01T10:00Z", "2023-06-01 10:00:07-05:30", "01 10:00:00", "01 15:30:07.999999"},
		{"+10m", "-1d", "01 00:10:00", "09 00:00:00"},
	} {
		w, err := ParseWindow(c.start, c.end)
		if err == nil {
			w, err = w.Resolve(Interval{at("01 00:00:00"), at("10 00:00:00")})
		}
		first, last := at(c.first), at(c.last)
		if err != nil || !w.Holds(Interval{first, last}, offset) || w.Holds(Interval{first - 1, last}, offset) ||
			!w.Holds(Interval{first, last + 1}, offset) || w.Holds(Interval{last + 1, last + 1}, offset) || w.Holds(Interval{first, last + 2}, offset) {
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
		if _, err := ParseWindow(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q to %q gives %v, want %q", c[0], c[1], err, c[2])
		}
	}
}
