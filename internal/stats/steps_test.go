package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestStepsAround(t *testing.T) {
	times := []int64{0, 50, 53, 51, 90, 91}
	for _, c := range []struct {
		start, end     int
		pause, longest int64
	}{
		{1, 4, 39, 3},
		{2, 4, 3, 2},
		{0, 2, 3, 50},
		{4, 6, 39, 1},
	} {
		pause, longest := StepsAround(times, c.start, c.end)
		if pause != c.pause || longest != c.longest {
			t.Errorf("%+v: got %d and %d", c, pause, longest)
		}
	}
}

func TestTickIsTheFinestUnitThatTheTimesUse(t *testing.T) {
	for last, want := range map[int64]int64{2 * Minute: Minute, 61 * Second: Second, Minute + 1000: Second / 50} {
		if got := Tick([]int64{0, Minute, last}); got != want {
			t.Errorf("with %d, the tick is %d, want %d", last, got, want)
		}
	}
}

func TestBunchSize(t *testing.T) {
	isBunch := func(_ int, pause, longest int64) bool { return pause > 10*longest }
	for name, c := range map[string]struct {
		bunches, singles, most, want int
	}{
		"bunches of three":      {4, 0, 8, 3},
		"a few polls between":   {4, 2, 8, 3},
		"mostly single polls":   {4, 12, 8, 1},
		"too few bunches":       {2, 0, 8, 1},
		"larger than asked for": {4, 0, 2, 1},
	} {
		var times []int64
		for i := range c.bunches + c.singles {
			at := int64(i) * Second
			times = append(times, at)
			if i < c.bunches {
				times = append(times, at+1, at+2)
			}
		}
		if got := BunchSize(times, c.most, isBunch); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestWriters(t *testing.T) {
	const milli = Second / 1000
	rounds := func(count int, steps ...int64) []int64 { return slices.Repeat(steps, count) }
	random := rand.New(rand.NewPCG(1, 2))
	var byChance []int64
	for range 200 {
		byChance = append(byChance, random.Int64N(10_000))
	}
	for name, c := range map[string]struct {
		stepsInMillis []int64
		want          int
	}{
		"three":                            {rounds(20, 1100, 4400, 4500), 3},
		"three, and a gap":                 {slices.Concat(rounds(10, 1100, 4400, 4500), []int64{9e6}, rounds(10, 1100, 4400, 4500)), 3},
		"five that share seconds":          {rounds(20, 0, 0, 1000, 0, 59_000), 5},
		"too few rounds":                   {rounds(4, 100, 1000, 4400, 200, 4300, 700, 900, 4100), 1},
		"steady":                           {rounds(60, 1001), 1},
		"a little slower each third time":  {rounds(20, 1001, 1001, 1200), 1},
		"equal runs":                       {rounds(20, 5000, 5000, 5000, 600_000), 1},
		"faster than its whole seconds":    {rounds(20, 0, 0, 1000), 1},
		"whole seconds, and one is missed": {slices.Concat(rounds(15, 0, 0, 1000), []int64{0, 0, 3000}, rounds(15, 0, 0, 1000)), 1},
		"no rhythm":                        {byChance, 1},
	} {
		times := []int64{Second}
		for i, step := range c.stepsInMillis {
			times = append(times, times[i]+step*milli)
		}
		if got := Writers(times, 64); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestAlternates(t *testing.T) {
	for name, c := range map[string]struct {
		values []float64
		want   bool
	}{
		"two series": {[]float64{100, 300, 102, 305, 99, 301, 100, 298, 103, 300}, true},
		"too few":    {[]float64{100, 300, 102, 305, 99, 301}, false},
		"a ramp":     {[]float64{10, 20, 30, 40, 50, 60, 70, 80, 90, 100}, false},
		"steady":     {make([]float64, 10), false},
		"unknown":    {[]float64{100, math.NaN(), 102, math.NaN(), 99, math.NaN(), 100, math.NaN(), 103, math.NaN()}, false},
	} {
		if Alternates(len(c.values), func(i int) float64 { return c.values[i] }) != c.want {
			t.Errorf("%s: want %t", name, c.want)
		}
	}
}
