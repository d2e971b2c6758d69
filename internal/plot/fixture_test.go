package plot

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

var testStart = time.Date(2026, 3, 14, 9, 26, 53, 0, time.UTC).UnixMicro()

// powerFigure is a run of spans, with noise as the share of the range by which
// a mean may jump from one to the next.
func powerFigure(series, points int, length int64, noise float64) *Figure {
	f := &Figure{
		Title: "Board power", Subtitle: "NVIDIA H100 80GB HBM3 · job 4711",
		Quantity: "Power", Unit: "W", LimitName: "power limit", Noun: "GPU",
		Start: testStart, End: testStart + length, Zone: time.UTC, ZoneName: "UTC",
	}
	random := rand.New(rand.NewPCG(1, 2))
	step := length / int64(points)
	for i := range series {
		s := Series{Label: fmt.Sprintf("GPU-%04x", i*40503%65536), Host: fmt.Sprintf("node%04d", i/4), Limit: 700}
		for j := range int64(points) {
			mean := 100 + (1-noise)*400*min(1, 12*float64(j)/float64(points)) + noise*500*random.Float64()
			from := testStart + j*step
			s.Points = append(s.Points, Point{From: from, To: from + step, Min: mean - 40*random.Float64(), Mean: mean, Max: mean + 60*random.Float64()})
		}
		f.Series = append(f.Series, s)
	}
	return f
}

// flatFigure is readings of one value, evenly spread over the window.
func flatFigure(series, points int, length int64, value float64) *Figure {
	f := powerFigure(series, 1, length, 0)
	for i := range f.Series {
		s := &f.Series[i]
		s.Limit, s.Points = math.NaN(), nil
		for j := range int64(points) {
			s.Points = append(s.Points, reading(testStart+j*length/int64(max(points-1, 1)), value))
		}
	}
	return f
}

func reading(t int64, v float64) Point { return Point{From: t, To: t, Min: v, Mean: v, Max: v} }
