package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTheSumOfLevelsPeaksWhereTheirValuesDo(t *testing.T) {
	const rows, tolerance = 3000, Second / 4
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		sums := make([]float64, rows)
		var sum LevelSum
		for range 1 + r.IntN(9) {
			var level Level
			skew := r.Int64N(Second / 10)
			for row := range rows {
				if r.IntN(10) == 0 {
					continue
				}
				value := float64(r.IntN(5) * 1000)
				sums[row] += value
				from := int64(row)*Second + skew
				level.Hold(Interval{from, from + Second}, value, tolerance)
				if level.IsLong() {
					sum.Take(&level)
				}
			}
			level.End()
			sum.Take(&level)
		}
		if got, want := sum.Finish(), slices.Max(sums); got != want {
			t.Errorf("seed %d: the peak is %v, want %v", seed, got, want)
		}
	}
}

func TestTimeThatComesTwiceIsNotSummedWithItself(t *testing.T) {
	var level Level
	var sum LevelSum
	level.Hold(Interval{0, Hour}, 100, Second)
	sum.Take(&level)
	level.Hold(Interval{Minute, 2 * Minute}, 70, Second)
	level.End()
	sum.Take(&level)
	if got := sum.Finish(); got != 100 {
		t.Errorf("the peak is %v, want 100", got)
	}
}

func TestALevelHasNoDipWhereTheSumTakesIt(t *testing.T) {
	var steady, brief Level
	var sum LevelSum
	steady.Hold(Interval{0, Minute}, 100, Minute/4)
	sum.Take(&steady)
	steady.Hold(Interval{Minute, 2 * Minute}, 100, Minute/4)
	brief.Hold(Interval{Minute - Second, Minute + Second}, 50, Second/2)
	for _, level := range []*Level{&steady, &brief} {
		level.End()
		sum.Take(level)
	}
	if got := sum.Finish(); got != 150 {
		t.Errorf("the peak is %v, want 150", got)
	}
}

func TestPlusClaimsOnlyWhatIsCertain(t *testing.T) {
	varies := Of(60, 10, 20, 5, 90)
	if s := varies.Plus(Constant(30, 7)); s.Max() != 97 || s.Mean() != 27 || s.Std() != varies.Std() || s.Count() != 60 {
		t.Errorf("with a constant: max %v, mean %v, std %v", s.Max(), s.Mean(), s.Std())
	}
	if s := varies.Plus(varies); s.Max() != 90 || s.Mean() != 40 || !math.IsNaN(s.Std()) {
		t.Errorf("with another that varies: max %v, mean %v, std %v", s.Max(), s.Mean(), s.Std())
	}
}

func peakOf(levels ...*Level) float64 {
	var sum LevelSum
	for _, level := range levels {
		level.End()
		sum.Take(level)
	}
	return sum.Finish()
}

// The clock goes back by an hour. One level is high in the minute after that, and the other in the next.
func TestLevelsKeepTheirOrderAfterTheClockWentBack(t *testing.T) {
	var early, late, steady Level
	for level, values := range map[*Level][2]float64{&early: {100, 1}, &late: {1, 100}} {
		level.Hold(Interval{Hour, 2 * Hour}, 1, Second)
		level.Hold(Interval{Hour, Hour + Minute}, values[0], Second)
		level.Hold(Interval{Hour + Minute, Hour + 2*Minute}, values[1], Second)
	}
	steady.Hold(Interval{2 * Hour, 2*Hour + Minute}, 7, Second)
	if got := peakOf(&early, &late, &steady); got != 108 {
		t.Errorf("the peak is %v, want 108", got)
	}
}

func TestLevelsThatOverlapByTwiceTheToleranceAreSummed(t *testing.T) {
	for shift := range int64(20) {
		var first, second Level
		at := Minute + shift*Second/3
		first.Hold(Interval{0, at + 2*Second}, 3, Second)
		second.Hold(Interval{at, Hour}, 4, Second)
		if got := peakOf(&first, &second); got != 7 {
			t.Errorf("at %d, the peak is %v, want 7", at, got)
		}
	}
}
