package stats

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"gputrack/internal/testlog/seeded"
)

func TestBinsDoNotDependOnOrderAndKeepThePeak(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		times := rapid.SliceOfN(rapid.Int64Range(1, 1000*Hour), 1, 200).Draw(t, "times")
		value := func(at int64) float64 { return float64(at % 1000) }
		fill := func(limit int, times []int64) *Bins {
			b := NewBins(2, limit, 0)
			for _, at := range times {
				b.Add(Interval{at, at}, Summary{}, Constant(1, value(at)))
			}
			return b
		}
		inOrder, shuffled := fill(8, slices.Sorted(slices.Values(times))), fill(64, times)
		shuffled.Shrink(8)
		if inOrder.Len() > 8 || !reflect.DeepEqual(inOrder.covered, shuffled.covered) {
			t.Fatalf("in order %+v, shuffled %+v", inOrder, shuffled)
		}
		var polls, highest float64
		for _, at := range times {
			highest = max(highest, value(at))
		}
		for bin := range inOrder.Len() {
			a, b := inOrder.Cell(bin, 1), shuffled.Cell(bin, 1)
			if polls += a.Count(); a.Count() != b.Count() || a.Min() != b.Min() || !near(a.Mean(), b.Mean(), 1e-9) {
				t.Fatalf("bin %d is %v in order, and shuffled %v", bin, a, b)
			}
		}
		if peak := inOrder.Over(Interval{math.MinInt64, math.MaxInt64}, 1).Max(); peak != highest || polls != float64(len(times)) {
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

func TestTheLastHoursOfAMonthStayFine(t *testing.T) {
	const end = 30 * 24 * Hour
	b := NewBins(1, 256, 3*Hour)
	for at := 10 * Second; at <= end; at += 10 * Second {
		b.Add(Interval{at - 10*Second, at}, Constant(1, 1))
	}
	for bin := range b.Len() {
		if covered := b.Covered(bin); covered.To > end-3*Hour && covered.Length() > 80*Second || covered.Length() > end/32 {
			t.Fatalf("bin %d of %d covers %v", bin, b.Len(), covered)
		}
	}
	if polls := b.Over(Interval{0, end}, 0).Count(); b.Len() > 256 || polls != float64(end/(10*Second)) {
		t.Errorf("%d bins with %v polls", b.Len(), polls)
	}
}

func TestBinsAreAsNarrowAsTheirLimitAllows(t *testing.T) {
	for _, recent := range []int64{0, 10 * Minute} {
		b := NewBins(1, 64, recent)
		for i := range int64(1000) {
			b.Add(Interval{i * Second, (i + 1) * Second}, Constant(1, 1))
		}
		// 1,000 s fill 60 bins of 16.8 s, and would need 120 of half that width.
		if b.Width() != 1<<24 || b.Len() != 60 {
			t.Errorf("recent %d: %d bins are %d µs wide", recent, b.Len(), b.Width())
		}
	}
}

func TestPackedBinsKeepSevenDigitsAndCanGrow(t *testing.T) {
	b := NewBins(2, 8, 0)
	b.Add(Interval{0, Minute}, Of(60, 80000, 80000.5, 0.25, 80001), Summary{})
	b.Pack()
	b.Add(Interval{Minute, 2 * Minute}, Constant(1, 5), Of(2, 1, 2, math.NaN(), 3))
	b.Pack()
	first, unknownSpread := b.Cell(0, 0), b.Cell(1, 1)
	got := []float64{first.Count(), first.Min(), first.Mean(), first.Max(), first.Std(), b.Cell(1, 0).Mean()}
	for i, want := range []float64{60, 80000, 80000.5, 80001, 0.25, 5} {
		if !(math.Abs(got[i]-want) <= 1e-7*want) {
			t.Errorf("figure %d is %v, want %v", i, got[i], want)
		}
	}
	if b.Cell(0, 1).Known() || !math.IsNaN(unknownSpread.Std()) {
		t.Error("what was unknown has a value")
	}
}

func TestTheLengthOfASetLeavesOutItsHoles(t *testing.T) {
	if got := (Intervals{{0, 3}, {10, 14}}).Length(); got != 7 {
		t.Errorf("the length is %d, want 7", got)
	}
}

func TestASpanThatEndsOnAnEdgeBelongsToTheBinBeforeIt(t *testing.T) {
	for end, want := range map[int64]int64{1: 16, 15: 16, 16: 16, 17: 32} {
		if got := EndOfBin(end, 4); got != want {
			t.Errorf("%d is in the bin up to %d, want %d", end, got, want)
		}
	}
}

// threeMinutes has a bin for each minute, with the means 15, 25 and 35.
func threeMinutes() *Bins {
	b := NewBins(1, 8, 0)
	for i := range int64(3) {
		minute := Interval{i * Minute, (i + 1) * Minute}
		b.Add(minute, Constant(1, float64(10+10*i)))
		b.Add(minute, Constant(1, float64(20+10*i)))
	}
	return b
}

func TestABinHasTheSameMeanPackedOrNot(t *testing.T) {
	b := threeMinutes()
	for packed := range 3 {
		mean, count := b.Mean(1, 0)
		if mean != 25 || count != 2 {
			t.Errorf("packed %d times, %v polls have the mean %v", packed, count, mean)
		}
		if std := b.Cell(1, 0).Std(); std != math.Sqrt(50) {
			t.Errorf("packed %d times, the deviation is %v", packed, std)
		}
		b.Pack()
	}
}

func TestABinCountsWhereItsMiddleLies(t *testing.T) {
	over := threeMinutes().Over(Interval{40 * Second, 140 * Second}, 0)
	if over.Count() != 2 || over.Mean() != 25 {
		t.Errorf("%v polls with the mean %v, want those of the second minute", over.Count(), over.Mean())
	}
}

func TestAPeakIsRaisedInItsOwnBin(t *testing.T) {
	b := threeMinutes()
	b.RaiseMax(Interval{Minute, 2 * Minute}, 0, 99)
	for bin, want := range []float64{20, 99, 40} {
		if got := b.Cell(bin, 0).Max(); got != want {
			t.Errorf("bin %d peaks at %v, want %v", bin, got, want)
		}
	}
}
