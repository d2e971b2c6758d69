package stats

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"gputrack/internal/testlog/seeded"
)

func near(got, want, tolerance float64) bool {
	return got == want || math.IsNaN(got) && math.IsNaN(want) || math.Abs(got-want) <= tolerance
}

// The offsets make values large that barely change, where Σx² loses all digits.
func TestSpansMergeToGonumsFigures(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		offset := rapid.SampledFrom([]float64{0, 80_000, 1e9}).Draw(t, "offset")
		spans := rapid.SliceOfN(rapid.SliceOfN(rapid.Float64Range(offset, offset+10), 1, 30), 1, 30).Draw(t, "spans")
		var polled, merged Summary
		for _, span := range spans {
			mean, std := stat.MeanStdDev(span, nil)
			merged.Merge(Of(float64(len(span)), slices.Min(span), mean, std, slices.Max(span)))
			for _, x := range span {
				polled.Add(x)
				polled.Add(math.NaN())
			}
		}
		all := slices.Concat(spans...)
		mean, std := stat.MeanStdDev(all, nil)
		for _, s := range []Summary{polled, merged} {
			tolerance := 1e-12 + offset*1e-14
			if s.Count() != float64(len(all)) || s.Min() != slices.Min(all) || s.Max() != slices.Max(all) || !near(s.Mean(), mean, tolerance) || !near(s.Std(), std, tolerance) {
				t.Fatalf("got n %v, max %v, mean %v, std %v; want mean %v, std %v", s.Count(), s.Max(), s.Mean(), s.Std(), mean, std)
			}
		}
	})
}

func TestNothingIsUnknownNotZero(t *testing.T) {
	var s Summary
	for i, x := range []float64{s.Max(), s.Mean(), s.Std(), s.Min(), Constant(3, math.NaN()).Mean()} {
		if !math.IsNaN(x) {
			t.Errorf("figure %d of nothing is %v", i, x)
		}
	}
}

func TestPartsAndSumsOfSummaries(t *testing.T) {
	varying, nan := Of(5, 10, 20, 4, 30), math.NaN()
	peaked := varying
	peaked.RaiseMax(50)
	peaked.RaiseMax(40)
	for name, c := range map[string]struct {
		got  Summary
		want [5]float64 // These are the count, min, mean, std and max.
	}{
		"a part":           {varying.Part(0.4), [5]float64{2, 10, 20, math.Sqrt(0.4 * 64), 30}},
		"plus a constant":  {varying.Plus(Constant(5, 100)), [5]float64{5, 110, 120, 4, 130}},
		"a constant plus":  {Constant(5, 100).Plus(varying), [5]float64{5, 110, 120, 4, 130}},
		"two that vary":    {varying.Plus(varying), [5]float64{5, 20, 40, nan, 40}},
		"plus nothing":     {varying.Plus(Summary{}), [5]float64{0, nan, nan, nan, nan}},
		"a peak elsewhere": {peaked, [5]float64{5, 10, 20, 4, 50}},
	} {
		got := [5]float64{c.got.Count(), c.got.Min(), c.got.Mean(), c.got.Std(), c.got.Max()}
		if fmt.Sprintf("%.9g", got) != fmt.Sprintf("%.9g", c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestTheHighestValueIgnoresUnknowns(t *testing.T) {
	highest := math.NaN()
	for _, x := range []float64{-3, -1, math.NaN(), -2} {
		UpdateMax(&highest, x)
	}
	if highest != -1 {
		t.Errorf("got %v, want -1", highest)
	}
}

func TestSpansAddUpLikeTheirPolls(t *testing.T) {
	var spans, polls Summary
	for _, span := range [][3]float64{{1, 2, 3}, {10, 20, 30}, {5, 6, 7}} {
		spans.AddPolls(3, span[0], span[1], span[1]-span[0], span[2])
		for _, x := range span {
			polls.Add(x)
		}
	}
	spell := func(s Summary) string {
		return fmt.Sprintf("%.9g", []float64{s.Count(), s.Min(), s.Mean(), s.Std(), s.Max()})
	}
	if spell(spans) != spell(polls) {
		t.Errorf("the spans give %s, and their polls %s", spell(spans), spell(polls))
	}
}

func TestAddToEachEqualsAddTimes(t *testing.T) {
	rows := [][]float64{{0, 7, math.NaN()}, {0, 7, 5}, {3, 7, 5}, {0, 7, math.NaN()}, {3, 8, 5}}
	got, want := make([]Summary, 3), make([]Summary, 3)
	for _, row := range rows {
		AddToEach(got, 2, row)
		for i, x := range row {
			want[i].AddTimes(2, x)
		}
	}
	for i := range want {
		if got[i] != want[i] {
			t.Errorf("column %d is %+v, want %+v", i, got[i], want[i])
		}
	}
}

func TestASpanWithoutAMeanAddsNothing(t *testing.T) {
	s := Constant(2, 5)
	s.AddPolls(10, 1, math.NaN(), 1, 9)
	s.AddPolls(0, 1, 3, 1, 9)
	if s != Constant(2, 5) {
		t.Errorf("the summary became %+v", s)
	}
}

func TestTheMeanStandsInForAnUnknownLow(t *testing.T) {
	s := Constant(2, 5)
	s.AddPolls(10, math.NaN(), 3, 1, 9)
	if s.Min() != 3 {
		t.Errorf("the lowest is %v, want 3", s.Min())
	}
}
