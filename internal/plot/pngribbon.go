package plot

import (
	"math"
	"slices"
)

// A ribbon runs from left to right, so a vertical line meets it in one piece.
// Painting those pieces costs the same however jagged the ribbon is.

// slicesPerPixel vertical slices smooth the steep edges.
const slicesPerPixel = 3

// An extent is the part of a slice that is covered, in pixels from the top.
type extent struct{ top, bottom float32 }

var nothing = extent{math.MaxFloat32, -math.MaxFloat32}

// widen uses comparisons because min and max, minding NaN, are slower.
func (e *extent) widen(top, bottom float32) {
	if top < e.top {
		e.top = top
	}
	if bottom > e.bottom {
		e.bottom = bottom
	}
}

func (r *raster) ribbon(b ribbon) {
	ink := r.palette.ink(b.ink)
	// The pen is a disc: its half height in each slice from left to right.
	radius := max(b.pen*r.scale/2, 0.5)
	reach := int(radius*slicesPerPixel - 0.5)
	pen := make([]float32, 2*reach+1)
	for i := range pen {
		dx := float64(i-reach) / slicesPerPixel
		pen[i] = float32(math.Sqrt(radius*radius - dx*dx))
	}
	for _, run := range b.runs {
		x, swept := r.sweep(run, pen)
		for ; len(swept) > 0; x, swept = x+1, swept[slicesPerPixel:] {
			r.paintColumn(x, (*[slicesPerPixel]extent)(swept), ink)
		}
	}
}

// sweep returns what the pen and the run cover in each slice, for whole pixels
// starting with the given one.
func (r *raster) sweep(run []rib, pen []float32) (firstPixel int, swept []extent) {
	perPoint, reach := r.scale*slicesPerPixel, len(pen)/2
	firstPixel = (int(run[0].x*perPoint) - reach) / slicesPerPixel
	origin := firstPixel * slicesPerPixel
	n := ceilDiv(int(run[len(run)-1].x*perPoint)+reach+1-origin, slicesPerPixel) * slicesPerPixel
	r.spine, r.swept = blank(r.spine, n), blank(r.swept, n)

	previous := run[0]
	for _, next := range run {
		from, to := previous.x*perPoint, next.x*perPoint
		for edge := int(from) + 1; edge <= int(to); edge++ {
			share := (float64(edge) - from) / (to - from)
			top := float32((previous.top + share*(next.top-previous.top)) * r.scale)
			bottom := float32((previous.bottom + share*(next.bottom-previous.bottom)) * r.scale)
			r.spine[edge-origin-1].widen(top, bottom)
			r.spine[edge-origin].widen(top, bottom)
		}
		r.spine[int(to)-origin].widen(float32(next.top*r.scale), float32(next.bottom*r.scale))
		previous = next
	}
	for i, e := range r.spine[reach : n-reach] {
		under := r.swept[i:][:len(pen)]
		for j, half := range pen {
			under[j].widen(e.top-half, e.bottom+half)
		}
	}
	return firstPixel, r.swept
}

func blank(extents []extent, n int) []extent {
	extents = slices.Grow(extents[:0], n)[:n]
	for i := range extents {
		extents[i] = nothing
	}
	return extents
}

func (r *raster) paintColumn(x int, parts *[slicesPerPixel]extent, ink *ink) {
	some, all := nothing, parts[0]
	for _, e := range parts {
		some.widen(e.top, e.bottom)
		all = extent{max(all.top, e.top), min(all.bottom, e.bottom)}
	}
	if some.top > some.bottom || x < 0 || x >= r.img.Rect.Dx() {
		return
	}
	pix, stride := r.img.Pix, r.img.Stride
	for y, end := max(int(some.top), 0), min(int(some.bottom)+1, r.img.Rect.Dy()); y < end; y++ {
		top, bottom := float32(y), float32(y+1)
		if all.top <= top && bottom <= all.bottom {
			pix[y*stride+x] = ink.solid
			continue
		}
		var cover float32
		for _, e := range parts {
			if e.top < bottom && e.bottom > top {
				cover += min(e.bottom, bottom) - max(e.top, top)
			}
		}
		ink.blend(&pix[y*stride+x], cover/slicesPerPixel)
	}
}
