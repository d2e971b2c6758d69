package plot

import (
	"image/color"
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A ribbon is the area between two lines that run from left to right, with its
// edge traced by a round pen. Where the two are one it is a plain line, and a
// run of one rib is a dot or a bar.
type ribbon struct {
	runs [][]rib
	pen  float64 // diameter
	ink  color.RGBA
}

type rib struct{ x, top, bottom float64 }

func (p canvas) ribbon(r ribbon) {
	if pixels, ok := p.Canvas.(*pngCanvas); ok {
		pixels.paintColumns(r)
		return
	}
	p.SetColor(r.ink)
	p.SetLineWidth(vg.Length(r.pen))
	p.SetLineDash(nil, 0)
	for _, run := range r.runs {
		path, closed := p.outline(run)
		if closed {
			p.Fill(path)
		}
		if run[len(run)-1].x-run[0].x < r.pen {
			draw.CircleGlyph{}.DrawGlyph(p.within(box{}), draw.GlyphStyle{Radius: vg.Length(r.pen / 2)}, path[0].Pos)
		}
		p.Stroke(path)
	}
}

// outline goes along the top of a run and, if it encloses an area, back along its bottom.
func (p canvas) outline(run []rib) (path vg.Path, closed bool) {
	add := func(x, y float64) {
		// Finer digits would only make a file larger.
		next := vg.Point{X: vg.Length(math.Round(x*10) / 10), Y: vg.Length(math.Round((p.height-y)*10) / 10)}
		// A level stretch needs only its ends.
		if n := len(path); n >= 2 && path[n-1].Pos.Y == next.Y && path[n-2].Pos.Y == next.Y &&
			(next.X-path[n-1].Pos.X)*(path[n-1].Pos.X-path[n-2].Pos.X) >= 0 {
			path = path[:n-1]
		}
		path.Line(next)
	}
	for _, r := range run {
		add(r.x, r.top)
		closed = closed || r.top != r.bottom
	}
	for i := len(run) - 1; closed && i >= 0; i-- {
		add(run[i].x, run[i].bottom)
	}
	if closed {
		path.Line(path[0].Pos)
	}
	path[0].Type = vg.MoveComp
	return path, closed
}
