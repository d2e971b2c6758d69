package plot

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"gputrack/internal/stats"
)

// Scaling is speed-up, efficiency and energy to solution against the number of GPUs.
type Scaling struct {
	Heading
	Weak   bool    // the first panel shows wall time, whose ideal is level
	Enough float64 // an efficiency to draw a line at, such as 0.7; zero for none
	Runs   []Run   // the first is the baseline
}

// Run is one point of a Scaling. A value that is unknown is NaN.
type Run struct {
	GPUs                                       int
	WallSeconds, Speedup, Efficiency, EnergyWh float64 // the efficiency is 1 at best
	Doubtful                                   bool    // drawn hollow, and left out of the line
}

// A curve is one panel of a Scaling.
type curve struct {
	quantity, unit string
	of             func(Run) float64
	ideal          func(gpus float64) float64 // may be nil
	enough         float64
	logarithmic    bool
}

func (f *Scaling) curves() []curve {
	base := f.Runs[0]
	curves := []curve{
		{quantity: "Speed-up", logarithmic: true, of: func(r Run) float64 { return r.Speedup }, ideal: func(gpus float64) float64 { return gpus / float64(base.GPUs) }},
		{quantity: "Efficiency", unit: "%", enough: 100 * f.Enough, of: func(r Run) float64 { return 100 * r.Efficiency }, ideal: func(float64) float64 { return 100 }},
		{quantity: "Energy to solution", unit: "Wh", of: func(r Run) float64 { return r.EnergyWh }},
	}
	if f.Weak {
		curves[0] = curve{quantity: "Wall time", unit: "s", of: func(r Run) float64 { return r.WallSeconds }}
		if drawable(base.WallSeconds) {
			curves[0].ideal = func(float64) float64 { return base.WallSeconds }
		}
	}
	return slices.DeleteFunc(curves, func(c curve) bool { return !slices.ContainsFunc(f.Runs, func(r Run) bool { return drawable(c.of(r)) }) })
}

func drawable(v float64) bool { return 1/largestValue < v && v < largestValue }

func (f *Scaling) plan() (plan, error) {
	if len(f.Runs) == 0 || slices.ContainsFunc(f.Runs, func(r Run) bool { return r.GPUs < 1 }) || len(f.curves()) == 0 {
		return plan{}, errors.New("a scaling figure needs runs that used GPUs for some time")
	}
	return plan{f.Heading, "the scaling figure", pageWidth, f.place}, nil
}

func (f *Scaling) sizes() (gpus []float64) {
	for _, r := range f.Runs {
		gpus = append(gpus, float64(r.GPUs))
	}
	slices.Sort(gpus)
	return slices.Compact(gpus)
}

var idealLine = draw.LineStyle{Color: faintInk, Width: heavyRule, Dashes: []vg.Length{0.9, 1.6}}

func (s *sheet) runGlyph(doubtful bool) draw.GlyphStyle {
	if doubtful {
		return draw.GlyphStyle{Color: warningInk, Radius: vg.Length(0.33 * s.em), Shape: draw.SquareGlyph{}}
	}
	return draw.GlyphStyle{Color: lineInk, Radius: vg.Length(0.24 * s.em), Shape: draw.CircleGlyph{}}
}

func (f *Scaling) key(s *sheet) []keyItem {
	glyph := func(doubtful bool) func(canvas, box) {
		return func(p canvas, b box) { p.within(b).DrawGlyph(s.runGlyph(doubtful), p.within(b).Center()) }
	}
	key := []keyItem{{text: "run", sample: glyph(false)}}
	if len(f.sizes()) < len(f.Runs) {
		key = append(key, keyItem{text: "mean", sample: lineSample(s.boldLine())}, keyItem{text: "range of repeats", sample: areaSample(envelopeInk)})
	}
	if slices.ContainsFunc(f.Runs, func(r Run) bool { return r.Doubtful }) {
		key = append(key, keyItem{text: "not comparable", sample: glyph(true)})
	}
	key = append(key, keyItem{text: "ideal", sample: func(p canvas, b box) {
		c := p.within(b)
		c.StrokeLine2(idealLine, c.Min.X, c.Center().Y, c.Max.X, c.Center().Y)
	}})
	if f.Enough > 0 {
		key = append(key, keyItem{text: fmt.Sprintf("%.0f%% efficient", 100*f.Enough), sample: limitSample})
	}
	return key
}

func (f *Scaling) place(s *sheet) (chart, bool) {
	s.addKey(f.key(s))
	c, curves := &charts{sheet: s}, f.curves()
	areas := s.cells(len(curves), s.margin, 14*s.em, func(width float64) float64 { return min(0.9*width, max(0.3*s.width, 13*s.em)) })
	for i, area := range areas {
		if area.height() < 7*s.em || area.width() < 10*s.em {
			return nil, false
		}
		c.plots = append(c.plots, f.plot(s, curves[i], area))
	}
	return c, true
}

func (f *Scaling) plot(s *sheet, c curve, area box) placedPlot {
	p, sizes := s.newPlot(), f.sizes()
	p.Add(rules())
	ends := []float64{sizes[0], sizes[len(sizes)-1]}
	var values []float64
	across := func(st draw.LineStyle, y func(float64) float64) {
		p.Add(&plotter.Line{LineStyle: st, XYs: plotter.XYs{{X: ends[0], Y: y(ends[0])}, {X: ends[1], Y: y(ends[1])}}})
		values = append(values, y(ends[0]), y(ends[1]))
	}
	if c.ideal != nil {
		across(idealLine, c.ideal)
	}
	if c.enough > 0 {
		across(limitLine, func(float64) float64 { return c.enough })
	}
	var means, sound, doubtful plotter.XYs
	for _, size := range sizes {
		var repeats stats.Summary
		for _, r := range f.Runs {
			if v := c.of(r); float64(r.GPUs) == size && drawable(v) {
				if values = append(values, v); r.Doubtful {
					doubtful = append(doubtful, plotter.XY{X: size, Y: v})
					continue
				}
				sound = append(sound, plotter.XY{X: size, Y: v})
				repeats.Add(v)
			}
		}
		if repeats.Known() {
			means = append(means, plotter.XY{X: size, Y: repeats.Mean()})
			p.Add(&plotter.Line{LineStyle: draw.LineStyle{Color: envelopeInk, Width: vg.Length(0.7 * s.em)}, XYs: plotter.XYs{{X: size, Y: repeats.Min()}, {X: size, Y: repeats.Max()}}})
		}
	}
	p.Add(&plotter.Line{XYs: means, LineStyle: draw.LineStyle{Color: lineInk, Width: vg.Length(s.boldLine().pen)}},
		&plotter.Scatter{XYs: sound, GlyphStyle: s.runGlyph(false)}, &plotter.Scatter{XYs: doubtful, GlyphStyle: s.runGlyph(true)})

	p.X.Label.Text = "GPUs"
	logAxis(&p.X, ends[0], ends[1], sizes, area.width()-5*s.em, s.plain().width(formatNumber(ends[1]))+0.5*s.em)
	scale, height := scaleFor(c.unit, values...), area.height()-3.5*s.em
	if c.logarithmic {
		low, high := math.Exp2(math.Floor(math.Log2(slices.Min(values))+0.2)), slices.Max(values)
		var powers []float64
		for v := low; v <= high; v *= 2 {
			powers = append(powers, v)
		}
		logAxis(&p.Y, min(low, slices.Min(values)), high, powers, height, 1.3*s.em)
	} else {
		scale.apply(&p.Y, height, max(1.3*s.em, height/6))
	}
	return placedPlot{Plot: p, name: scale.title(c.quantity), area: area}
}

// logAxis labels those of the values that are spacing apart on an axis of about this length.
func logAxis(axis *plot.Axis, low, high float64, values []float64, length, spacing float64) {
	air := math.Pow(max(high/low, 2), 0.05)
	axis.Scale, axis.Min, axis.Max = plot.LogScale{}, low/air, high*air
	var ticks plot.ConstantTicks
	for _, v := range values {
		if len(ticks) == 0 || (axis.Norm(v)-axis.Norm(ticks[len(ticks)-1].Value))*length >= spacing {
			ticks = append(ticks, plot.Tick{Value: v, Label: formatNumber(v)})
		}
	}
	axis.Tick.Marker = ticks
}
