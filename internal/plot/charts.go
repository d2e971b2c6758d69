package plot

import (
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg/draw"
)

// charts is a page of gonum's plots, each under its name.
type charts struct {
	*sheet
	plots []placedPlot
}

type placedPlot struct {
	*plot.Plot
	name   string
	area   box
	beside func(p canvas, data draw.Canvas) // paints outside the area; may be nil
}

// cells divides the room below the key into one row of areas, or one column if
// they would be too narrow. height gives an area's natural height for its width.
func (s *sheet) cells(count int, left, narrowest float64, height func(width float64) float64) (areas []box) {
	nameHeight, gutter := 1.6*s.em, 1.2*s.em
	columns, rows := float64(count), 1.0
	width := (s.width - s.margin - left - (columns-1)*gutter) / columns
	if width < narrowest {
		columns, rows, width = 1, columns, s.width-s.margin-left
	}
	if s.height == 0 {
		s.height = math.Ceil(s.top + rows*(nameHeight+height(width)) + s.margin)
	}
	pitch := (s.height - s.margin - s.top) / rows
	for i := range count {
		x, y := left+float64(i%int(columns))*(width+gutter), s.top+float64(i/int(columns))*pitch
		areas = append(areas, box{x, y + nameHeight, x + width, y + pitch})
	}
	return areas
}

func (c *charts) paint(p canvas) {
	for _, one := range c.plots {
		p.text(label{style: c.bold(), text: c.bold().shorten(one.name, one.area.width()), at: point{one.area.left, one.area.top - 0.5*c.em}})
		one.Draw(*p.within(one.area))
		if one.beside != nil {
			one.beside(p, one.DataCanvas(*p.within(one.area)))
		}
	}
	c.paintHeading(p)
}

// newPlot has the looks of the other figures.
func (s *sheet) newPlot() *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		s.restyle(&axis.Label.TextStyle)
		s.restyle(&axis.Tick.Label)
		axis.LineStyle = draw.LineStyle{Color: faintInk, Width: hairline}
		axis.Tick.LineStyle, axis.Tick.Length, axis.Padding = axis.LineStyle, tickLength, 0
	}
	return p
}

func (s *sheet) restyle(st *text.Style) { st.Font, st.Color = s.plain().face().Font, textInk }

func (v valueScale) apply(axis *plot.Axis, length, spacing float64) {
	var ticks plot.ConstantTicks
	for _, value := range v.ticks(length, spacing) {
		ticks = append(ticks, plot.Tick{Value: value, Label: v.format(value)})
	}
	axis.Min, axis.Max, axis.Tick.Marker = v.low, v.high, ticks
}

var gridLine = draw.LineStyle{Color: gridInk, Width: hairline}

func rules() *plotter.Grid { return &plotter.Grid{Horizontal: gridLine} }
