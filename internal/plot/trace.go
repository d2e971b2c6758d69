package plot

import (
	"image/color"

	"gputrack/internal/stats"
)

// traceColumn is the width within which points are merged: finer than the
// pen, so nothing visible is lost and jagged data stays cheap in every format.
const traceColumn = 0.72

func (p Point) weighing(weight float64) stats.Summary {
	return stats.Of(weight, p.Min, p.Mean, 0, p.Max)
}

// reach is the time that a point stands for: its own, and half the way to each
// neighbour that no gap parts from it.
func reach(points []Point, i int) (from, to int64) {
	p := points[i]
	from, to = p.From, p.To
	if i > 0 && !p.AfterGap {
		from -= max(p.From-points[i-1].To, 0) / 2
	}
	if i+1 < len(points) && !points[i+1].AfterGap {
		to += max(points[i+1].From-p.To, 0) / 2
	}
	return from, to
}

// A trace is a series at the resolution of a panel: unbroken runs of knots.
type trace [][]knot

type knot struct {
	x float64
	stats.Summary
}

func (f *Figure) newTrace(points []Point, a timeAxis) (t trace) {
	var run []knot
	column := -1 // of the run's last knot, while more points may join it
	lastX, gap := 0.0, false
	for i, p := range points {
		if gap = gap || p.AfterGap; !f.shows(p) {
			continue
		}
		// Spans that overlap must not turn the line backwards.
		left := max(a.x(p.From), lastX)
		right := max(a.x(p.To), left)
		middle, wide := (left+right)/2, right-left > traceColumn
		from, to := reach(points, i)
		weight := float64(max(to-from, 1))

		if !wide && int(middle/traceColumn) == column {
			k := &run[len(run)-1]
			k.Merge(p.weighing(weight))
			k.x += (middle - k.x) * weight / k.Count()
			lastX, gap = k.x, false
			continue
		}
		if gap && len(run) > 0 {
			t, run = append(t, run), nil
		}
		s := p.weighing(weight)
		if wide {
			run, column = append(run, knot{left, s}, knot{right, s}), -1
		} else {
			run, column = append(run, knot{middle, s}), int(middle/traceColumn)
		}
		lastX, gap = run[len(run)-1].x, false
	}
	if len(run) > 0 {
		t = append(t, run)
	}
	return t
}

func (t trace) ribs(area box, v valueScale, edges func(stats.Summary) (low, high float64)) [][]rib {
	runs := make([][]rib, len(t))
	for i, run := range t {
		runs[i] = make([]rib, len(run))
		for j, k := range run {
			low, high := edges(k.Summary)
			runs[i][j] = rib{area.left + k.x, v.y(area, high), v.y(area, low)}
		}
	}
	return runs
}

func (t trace) means(area box, v valueScale) [][]rib {
	return t.ribs(area, v, func(s stats.Summary) (float64, float64) { return s.Mean(), s.Mean() })
}

func (s *sheet) boldLine() ribbon { return ribbon{pen: 0.125 * s.em, ink: lineInk} }
func (s *sheet) greyLine() ribbon { return ribbon{pen: 0.5, ink: othersInk} }

func (t trace) envelope(area box, v valueScale, ink color.RGBA) ribbon {
	// The pen keeps a spike as wide at its tip as at its foot.
	return ribbon{t.ribs(area, v, func(s stats.Summary) (float64, float64) { return s.Min(), s.Max() }), 0.7, ink}
}

// paintTrace draws the mean over its envelope.
func (s timeSheet) paintTrace(p canvas, area box, t trace, dotted bool) {
	p.ribbon(t.envelope(area, s.values, envelopeInk))
	s.paintMeans(p, area, t, s.boldLine(), dotted)
}

// paintMeans gives a dot to a run too short to be seen as a line, and to every knot if dotted.
func (s timeSheet) paintMeans(p canvas, area box, t trace, line ribbon, dotted bool) {
	line.runs = t.means(area, s.values)
	p.ribbon(line)

	dots := ribbon{pen: 2.8 * line.pen, ink: line.ink}
	for _, run := range line.runs {
		if dotted || run[len(run)-1].x-run[0].x < line.pen {
			for i := range run {
				dots.runs = append(dots.runs, run[i:i+1])
			}
		}
	}
	p.ribbon(dots)
}
