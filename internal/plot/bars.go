package plot

import (
	"cmp"
	"errors"
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Bars is a row for each month, label or run, and a panel of bars for each
// quantity. Of very many rows it draws the largest in the first panel, and says so.
type Bars struct {
	Heading
	Noun   string // what a row is, in the singular
	Rows   []BarRow
	Panels []BarPanel
}

// BarRow names a row, as Series does.
type BarRow struct{ Label, BareLabel string }

// BarPanel has a value for each row, NaN where it is unknown.
type BarPanel struct {
	Quantity, Unit string // "s", "Wh" and "MiB" give way to larger units
	Values         []float64
	// Parts may give a part of each value. The names of both then go in the key: "recorded", "in use".
	Parts          []float64
	Name, PartName string
}

const mostBars = 40

func (f *Bars) plan() (plan, error) {
	if len(f.Rows) == 0 || len(f.Panels) == 0 {
		return plan{}, errors.New("nothing to plot")
	}
	for _, p := range f.Panels {
		if len(p.Values) != len(f.Rows) || p.Parts != nil && len(p.Parts) != len(f.Rows) {
			return plan{}, fmt.Errorf("%s has not one value for each row", p.Quantity)
		}
	}
	return plan{f.Heading, "the chart of " + counted(len(f.Rows), f.Noun), pageWidth, f.place}, nil
}

// shown lists the rows to draw, from the bottom up as gonum counts.
func (f *Bars) shown() (rows []int) {
	for i := range f.Rows {
		rows = append(rows, i)
	}
	slices.SortStableFunc(rows, func(a, b int) int { return cmp.Compare(f.Panels[0].Values[b], f.Panels[0].Values[a]) })
	rows = rows[:min(len(rows), mostBars)]
	slices.SortFunc(rows, func(a, b int) int { return b - a })
	return rows
}

func (f *Bars) place(s *sheet) (chart, bool) {
	rows := f.shown()
	if len(rows) < len(f.Rows) {
		s.addParagraph(s.faint(), fmt.Sprintf("The largest %d of %s.", len(rows), counted(len(f.Rows), f.Noun)), s.width-2*s.margin, 1)
	}
	var key []keyItem
	if i := slices.IndexFunc(f.Panels, func(p BarPanel) bool { return p.Parts != nil }); i >= 0 {
		key = []keyItem{{text: f.Panels[i].Name, sample: areaSample(envelopeInk)}, {text: f.Panels[i].PartName, sample: areaSample(lineInk)}}
	}
	s.addKey(key)

	names, widest := make([]string, len(rows)), 0.0
	for i, row := range rows {
		name := f.Rows[row].Label
		if f.Bare {
			name = bareLabel(f.Rows[row].BareLabel, f.Noun, row)
		}
		names[i] = s.plain().shorten(clean(name), 0.28*s.width)
		widest = max(widest, s.plain().width(names[i]))
	}
	c, count, axisHeight := &charts{sheet: s}, float64(len(rows)), 2*s.em
	left := s.margin + widest + tickRoom
	for i, area := range s.cells(len(f.Panels), left, 11*s.em, func(float64) float64 { return count*(1.3+2/(count+1))*s.em + axisHeight }) {
		pitch := (area.height() - axisHeight) / count
		if pitch < 1.1*s.em || area.width() < 9*s.em {
			return nil, false
		}
		one := f.Panels[i].plot(s, rows, area, min(0.7*pitch, 2.5*s.em))
		if area.left == left {
			one.beside = func(p canvas, data draw.Canvas) {
				for i, name := range names {
					y := p.height - data.Y(one.Y.Norm(float64(i))).Points()
					p.text(label{style: s.plain(), text: name, at: point{left - tickRoom, y + capHeight*s.em/2}, align: alignRight})
				}
			}
		}
		c.plots = append(c.plots, one)
	}
	return c, true
}

func (b BarPanel) plot(s *sheet, rows []int, area box, thickness float64) placedPlot {
	p, scale := s.newPlot(), scaleFor(b.Unit, b.Values...)
	length := func(v float64) float64 {
		if !known(v) {
			return 0
		}
		return math.Max(v, 0)
	}
	addBars := func(values []float64, ink color.RGBA) {
		bars := &plotter.BarChart{Horizontal: true, Width: vg.Length(thickness), Color: ink}
		for _, row := range rows {
			bars.Values = append(bars.Values, length(values[row]))
		}
		p.Add(bars)
	}
	if addBars(b.Values, envelopeInk); b.Parts != nil {
		addBars(b.Parts, lineInk)
	}
	numbers, widest := &plotter.Labels{Offset: vg.Point{X: 2, Y: vg.Length(0.1 * s.em)}}, 0.0
	for i, row := range rows {
		text, st := "n/a", p.Y.Tick.Label
		if known(b.Values[row]) {
			text = scale.rounded(b.Values[row])
		}
		st.XAlign, st.YAlign, widest = draw.XLeft, draw.YCenter, max(widest, s.plain().width(text))
		numbers.XYs = append(numbers.XYs, plotter.XY{X: length(b.Values[row]), Y: float64(i)})
		numbers.Labels, numbers.TextStyle = append(numbers.Labels, text), append(numbers.TextStyle, st)
	}
	p.Add(numbers)
	p.HideY()
	p.Y.Min, p.Y.Max = -0.6, float64(len(rows))-0.5
	scale.apply(&p.X, area.width()-widest-s.em, widest+1.5*s.em)
	return placedPlot{Plot: p, name: scale.title(b.Quantity), area: area}
}
