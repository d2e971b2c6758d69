package plot

import (
	"image"
	"image/color"
	"math"
	"sync"

	"gonum.org/v1/plot/palette/moreland"
)

// A heatGrid is all series at the resolution of the heat map.
type heatGrid struct {
	columns int
	cells   []summary // row by row: of the means of a row's series
	fleet   []summary // for each column: of all series
	rows    []summary // for each row: of the whole window
}

// newHeatGrid puts perRow series in a row.
func (f *Figure) newHeatGrid(columns, perRow int) *heatGrid {
	rows := ceilDiv(len(f.Series), perRow)
	g := &heatGrid{columns, make([]summary, rows*columns), make([]summary, columns), make([]summary, rows)}
	own := make([]summary, columns)
	for i, s := range f.Series {
		row := i / perRow
		f.spread(s.Points, own)
		for column, c := range own {
			if !c.empty() {
				mean := c.mean()
				g.cells[row*columns+column].add(mean, mean, mean, 1)
				g.fleet[column].add(c.min, mean, c.max, 1)
				g.rows[row].add(c.min, mean, c.max, c.weight)
			}
		}
	}
	return g
}

// spread shares the points out over columns that divide the window equally.
func (f *Figure) spread(points []Point, columns []summary) {
	clear(columns)
	a := timeAxis{start: f.Start, end: f.End, width: float64(len(columns))}
	for i, p := range points {
		if !f.shows(p) {
			continue
		}
		from, to := reach(points, i)
		left, right := a.x(from), a.x(to)
		first := min(int(left), len(columns)-1)
		for c := first; c == first || float64(c) < right; c++ {
			const instant = 1e-9 // the weight of a lone reading
			columns[c].add(p.Min, p.Mean, p.Max, max(min(right, float64(c+1))-max(left, float64(c)), instant))
		}
	}
}

// value is, of the means in a cell, the one farthest from the fleet's: an
// average would hide one odd GPU, and a maximum an idle one.
func (g *heatGrid) value(row, column int) (v float64, known bool) {
	cell := g.cells[row*g.columns+column]
	if cell.empty() {
		return 0, false
	}
	if usual := g.fleet[column].mean(); usual-cell.min > cell.max-usual {
		return cell.min, true
	}
	return cell.max, true
}

func (g *heatGrid) image(v valueScale) *image.Paletted {
	img := image.NewPaletted(image.Rect(0, 0, g.columns, len(g.rows)), heatPalette())
	for row := range g.rows {
		for column := range g.columns {
			if value, known := g.value(row, column); known {
				img.SetColorIndex(column, row, 1+uint8(min(math.Floor(v.share(value)*shades), shades-1)))
			}
		}
	}
	return img
}

// fleetTrace has a knot in the middle of each column with data.
func (g *heatGrid) fleetTrace(width float64) (t trace) {
	step := width / float64(g.columns)
	for c, s := range g.fleet {
		if s.empty() {
			continue
		}
		if c == 0 || g.fleet[c-1].empty() {
			t = append(t, nil)
		}
		t[len(t)-1] = append(t[len(t)-1], knot{(float64(c) + 0.5) * step, s})
	}
	return t
}

const shades = 128

// heatPalette is white for missing data, then shades from violet to yellow.
// Their lightness rises evenly, so they keep their order in grey.
var heatPalette = sync.OnceValue(func() color.Palette {
	ramp, err := moreland.NewLuminance([]color.Color{
		color.RGBA{48, 12, 72, 255}, color.RGBA{60, 80, 140, 255}, color.RGBA{36, 142, 140, 255},
		color.RGBA{100, 192, 98, 255}, color.RGBA{240, 216, 48, 255},
	})
	if err != nil {
		panic(err) // the colours above get lighter
	}
	ramp.SetMax(1)
	colours := color.Palette{white}
	for _, c := range ramp.Palette(shades).Colors() {
		colours = append(colours, color.RGBAModel.Convert(c))
	}
	return colours
})

func colourBar() *image.Paletted {
	img := image.NewPaletted(image.Rect(0, 0, 1, shades), heatPalette())
	for y := range shades {
		img.Pix[y] = uint8(shades - y)
	}
	return img
}

// enlarged repeats the pixels of img until a viewer's smoothing blurs only the
// edges of its cells.
func enlarged(img *image.Paletted, area box) *image.Paletted {
	const pixel = 0.75
	w, h := img.Rect.Dx(), img.Rect.Dy()
	across, down := int(math.Ceil(area.width()/float64(w)/pixel)), int(math.Ceil(2*area.height()/float64(h)/pixel))
	large := image.NewPaletted(image.Rect(0, 0, w*across, h*down), img.Palette)
	for y := range h * down {
		for x := range w * across {
			large.Pix[y*large.Stride+x] = img.Pix[y/down*img.Stride+x/across]
		}
	}
	return large
}
