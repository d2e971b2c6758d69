package stats

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/integrate"
	"pgregory.net/rapid"

	"gputrack/internal/seeded"
)

var nan = math.NaN()

func span(fromSecond, toSecond int64, watts, counter, inUse float64) Span {
	return Span{Interval{fromSecond * Second, toSecond * Second}, watts, counter, inUse}
}

func TestEnergyOfSpans(t *testing.T) {
	for name, c := range map[string]struct {
		logs                         [][]Span
		seconds, joules, inUseJoules float64
	}{
		"the counter's rise, not power": {[][]Span{{span(0, 0, 1, 500, 0), span(0, 10, 1, 600, 0), span(10, 20, 1, 900, 1)}}, 20, 400, 300},
		"no counter":                    {[][]Span{{span(0, 0, 9, nan, 0), span(0, 10, 50, nan, 0), span(10, 30, 100, nan, 1)}}, 30, 2500, 2000},
		"a reset's span is integrated":  {[][]Span{{span(0, 0, 9, 5000, 1), span(0, 10, 10, 5100, 1), span(10, 20, 10, 30, 1), span(20, 30, 10, 140, 1)}}, 30, 310, 310},
		"a reset without power":         {[][]Span{{span(0, 0, nan, 5000, 1), span(0, 10, nan, 30, 1), span(10, 20, nan, 100, 1)}}, 20, 100, 100},
		"a rise is shared by power":     {[][]Span{{span(0, 0, 9, 0, 0), span(0, 10, 10, nan, 0), span(10, 20, 30, 800, 1)}}, 20, 800, 600},
		"nothing across a gap":          {[][]Span{{span(0, 0, 9, 0, 1), span(0, 10, 9, 100, 1), span(90, 90, 9, 900, 1), span(90, 100, 9, 1000, 1)}}, 20, 200, 200},
		"rotated logs go on counting":   {[][]Span{{span(0, 0, 1, 0, 1), span(0, 10, 1, 100, 1)}, {span(10, 20, 1, 300, 1)}}, 20, 300, 300},
		"a second tracker adds its end": {[][]Span{{span(0, 0, 1, 0, 1), span(0, 60, 1, 600, 1), span(60, 70, 1, 700, 1)},
			{span(5, 5, 1, 50, 1), span(5, 60, 1, 600, 1), span(60, 120, 1, 1200, 1)}}, 120, 1200, 1200},
	} {
		var l Ledger
		var u Usage
		for _, log := range c.logs {
			l.BeginLog(true)
			for _, s := range log {
				if l.Fresh(s.Interval) > 0 {
					l.AddSpan(&u, s)
				}
			}
		}
		l.Close()
		if !near(u.Hours()*3600, c.seconds, 1e-9) || !near(u.WattHours()*3600, c.joules, 1e-9) || !near(u.WattHoursInUse()*3600, c.inUseJoules, 1e-9) {
			t.Errorf("%s: got %v s, %v J, %v J in use", name, u.Hours()*3600, u.WattHours()*3600, u.WattHoursInUse()*3600)
		}
	}
}

func pointsAt(seconds, watts []float64) (*Ledger, Usage) {
	var l Ledger
	var u Usage
	l.BeginLog(false)
	for i, at := range seconds {
		l.AddPoint(Point{&u, int64(at * float64(Second)), watts[i%len(watts)], 1})
	}
	l.Close()
	return &l, u
}

func TestPointsFollowGonumsTrapezoidRule(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		watts := rapid.SliceOfN(rapid.Float64Range(0, 700), 2, 300).Draw(t, "watts")
		seconds := make([]float64, len(watts))
		for i := 1; i < len(seconds); i++ {
			seconds[i] = seconds[i-1] + float64(rapid.IntRange(2, 10).Draw(t, "step"))
		}
		if _, u := pointsAt(seconds, watts); !near(u.WattHours()*3600, integrate.Trapezoidal(seconds, watts), 1e-6) {
			t.Fatalf("got %v J, want %v", u.WattHours()*3600, integrate.Trapezoidal(seconds, watts))
		}
	})
}

func TestPointsWithOneTimeAreAveraged(t *testing.T) {
	var seconds []float64
	for i := range 150 * 3 {
		seconds = append(seconds, float64(i/3*60))
	}
	if _, u := pointsAt(seconds, []float64{100, 700, 100}); !near(u.WattHours(), 300*149.0/60, 1e-9) {
		t.Errorf("got %v Wh", u.WattHours())
	}
}

func TestPointsThatDoNotSimplyFollow(t *testing.T) {
	for name, c := range map[string]struct {
		seconds         []float64
		recorded        float64
		gaps, stepsBack int
	}{
		"five steps are bridged":  {[]float64{0, 10, 20, 70, 80}, 80, 0, 0},
		"more are a gap":          {[]float64{0, 10, 20, 71, 81}, 30, 1, 0},
		"a gap at the very start": {[]float64{0, 500, 510, 520, 530}, 30, 1, 0},
		"the clock steps back":    {[]float64{3600, 3610, 3620, 30, 40, 50}, 40, 0, 1},
		"an hour at long steps":   {[]float64{0, 900, 1800, 2700, 0, 900}, 3600, 0, 1},
		"rows in bunches":         {[]float64{0, 1, 60, 61, 120, 121, 180, 181, 240, 241, 300, 301}, 301, 0, 0},
		"two writers":             {[]float64{0, 20, 10, 30, 50, 40, 60}, 60, 0, 0},
	} {
		l, u := pointsAt(c.seconds, []float64{1})
		if !near(u.Hours()*3600, c.recorded, 1e-9) || !near(u.WattHours()*3600, c.recorded, 1e-9) || len(l.Gaps()) != c.gaps || l.StepsBack() != c.stepsBack {
			t.Errorf("%s: %v s, %v J, gaps %v, %d steps back", name, u.Hours()*3600, u.WattHours()*3600, l.Gaps(), l.StepsBack())
		}
	}
}
