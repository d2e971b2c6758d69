package plot

import (
	"image/color"
	"math"
	"slices"
)

// A ribbon runs from left to right, so a vertical line meets it in one piece.
// Painting those pieces costs the same however jagged the ribbon is, where
// gonum's rasteriser takes many seconds.

// slicesPerPixel vertical slices smooth the steep edges.
const slicesPerPixel = 3

// A cover is the part of a slice that is inked, in pixels from the top.
type cover struct{ top, bottom float32 }

var nothing = cover{math.MaxFloat32, -math.MaxFloat32}

// widen uses comparisons because min and max, minding NaN, are slower.
func (e *cover) widen(top, bottom float32) {
	if top < e.top {
		e.top = top
	}
	if bottom > e.bottom {
		e.bottom = bottom
	}
}

func (r *pngCanvas) paintColumns(b ribbon) {
	// The pen is a disc: its half height in each slice from left to right.
	radius := max(b.pen*r.scale/2, 0.5)
	reach := int(radius*slicesPerPixel - 0.5)
	pen := make([]float32, 2*reach+1)
	for i := range pen {
		dx := float64(i-reach) / slicesPerPixel
		pen[i] = float32(math.Sqrt(radius*radius - dx*dx))
	}
	for _, run := range b.runs {
		x, inked := r.slice(run, pen)
		for ; len(inked) > 0; x, inked = x+1, inked[slicesPerPixel:] {
			r.paintColumn(x, (*[slicesPerPixel]cover)(inked), b.ink)
		}
	}
}

// slice returns what the pen and the run cover in each slice, for whole pixels
// starting with the given one.
func (r *pngCanvas) slice(run []rib, pen []float32) (firstPixel int, inked []cover) {
	perPoint, reach := r.scale*slicesPerPixel, len(pen)/2
	firstPixel = (int(run[0].x*perPoint) - reach) / slicesPerPixel
	origin := firstPixel * slicesPerPixel
	n := ceilDiv(int(run[len(run)-1].x*perPoint)+reach+1-origin, slicesPerPixel) * slicesPerPixel
	r.spine, r.inked = blank(r.spine, n), blank(r.inked, n)

	previous := run[0]
	for _, next := range run {
		from, to := previous.x*perPoint, next.x*perPoint
		for edge := int(from) + 1; edge <= int(to); edge++ {
			along := (float64(edge) - from) / (to - from)
			top := float32((previous.top + along*(next.top-previous.top)) * r.scale)
			bottom := float32((previous.bottom + along*(next.bottom-previous.bottom)) * r.scale)
			r.spine[edge-origin-1].widen(top, bottom)
			r.spine[edge-origin].widen(top, bottom)
		}
		r.spine[int(to)-origin].widen(float32(next.top*r.scale), float32(next.bottom*r.scale))
		previous = next
	}
	for i, e := range r.spine[reach : n-reach] {
		under := r.inked[i:][:len(pen)]
		for j, half := range pen {
			under[j].widen(e.top-half, e.bottom+half)
		}
	}
	return firstPixel, r.inked
}

func blank(covers []cover, n int) []cover {
	covers = slices.Grow(covers[:0], n)[:n]
	for i := range covers {
		covers[i] = nothing
	}
	return covers
}

func (r *pngCanvas) paintColumn(x int, parts *[slicesPerPixel]cover, ink color.RGBA) {
	some, all := nothing, parts[0]
	for _, e := range parts {
		some.widen(e.top, e.bottom)
		all = cover{max(all.top, e.top), min(all.bottom, e.bottom)}
	}
	if some.top > some.bottom || x < 0 || x >= r.img.Rect.Dx() {
		return
	}
	solid := [4]byte{ink.R, ink.G, ink.B, 255}
	for y, end := max(int(some.top), 0), min(int(some.bottom)+1, r.img.Rect.Dy()); y < end; y++ {
		pixel, top, bottom := (*[4]byte)(r.img.Pix[y*r.img.Stride+4*x:]), float32(y), float32(y+1)
		if all.top <= top && bottom <= all.bottom {
			*pixel = solid
			continue
		}
		var inked float32
		for _, e := range parts {
			if e.top < bottom && e.bottom > top {
				inked += min(e.bottom, bottom) - max(e.top, top)
			}
		}
		const levels = 4 // more would hardly show, and make the file larger
		level := int(inked*levels/slicesPerPixel + 0.5)
		for i := range 3 {
			pixel[i] = byte((int(pixel[i])*(levels-level) + int(solid[i])*level) / levels)
		}
	}
}
