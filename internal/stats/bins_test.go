package stats

import (
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"gputrack/internal/seeded"
)

func TestBinsDoNotDependOnOrderAndKeepThePeak(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		times := rapid.SliceOfN(rapid.Int64Range(1, 1000*Hour), 1, 200).Draw(t, "times")
		value := func(at int64) float64 { return float64(at % 1000) }
		fill := func(limit int, times []int64) *Bins {
			b := NewBins(2, limit)
			for _, at := range times {
				b.Cells(Interval{at, at})[1].Add(value(at), value(at), value(at), 1)
			}
			return b
		}
		inOrder, shuffled := fill(8, slices.Sorted(slices.Values(times))), fill(64, times)
		shuffled.Shrink(8)
		if inOrder.Len() > 8 || !reflect.DeepEqual(inOrder.covered, shuffled.covered) || !reflect.DeepEqual(inOrder.cells, shuffled.cells) {
			t.Fatalf("in order %+v, shuffled %+v", inOrder, shuffled)
		}
		var polls, highest float64
		for _, at := range times {
			highest = max(highest, value(at))
		}
		for bin := range inOrder.Len() {
			polls += inOrder.Cell(bin, 1).Weight()
		}
		if peak, _ := inOrder.Peak(1); peak != highest || polls != float64(len(times)) {
			t.Fatalf("peak %v of %v polls, want %v of %d", peak, polls, highest, len(times))
		}
	})
}

func TestIntervalsAreASetOfTimes(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		interval := rapid.Custom(func(t *rapid.T) Interval {
			from := rapid.Int64Range(0, 80).Draw(t, "from")
			return Interval{from, from + rapid.Int64Range(1, 19).Draw(t, "length")}
		})
		var set Intervals
		var units [100]int64
		for _, i := range rapid.SliceOf(interval).Draw(t, "added") {
			set.Add(i)
			for at := i.From; at < i.To; at++ {
				units[at] = 1
			}
		}
		asked, want := interval.Draw(t, "asked"), int64(0)
		for _, unit := range units[asked.From:asked.To] {
			want += unit
		}
		if got := set.Overlap(asked); got != want || set.Covers(asked) != (want == asked.Length()) {
			t.Fatalf("%v overlaps %v by %d, want %d", set, asked, got, want)
		}
	})
}

func TestIntervalsStayBoundedAndKeepTheLongHole(t *testing.T) {
	set := Intervals{{-Hour, -Hour}}
	for at := range int64(3 * maxIntervals) {
		set.Add(Interval{10 * at, 10*at + 1})
	}
	if len(set) > maxIntervals || set.Covers(Interval{-Minute, -Minute}) {
		t.Errorf("%d intervals, the first %v", len(set), set[0])
	}
}
