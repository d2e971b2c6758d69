package plot

import (
	"image"
	"image/color"
)

// All geometry is in points, from the top left corner of the page.
const inch = 72

// A painter puts shapes on a page, later ones over earlier ones. Each format
// has one, and none of them knows what the shapes mean.
type painter interface {
	fill(ink color.RGBA, boxes ...box)
	ribbon(ribbon)
	text(label)
	// picture stretches img over area.
	picture(area box, img *image.Paletted)
	// repeat shows what draw paints once in each of the areas, which are blank
	// and alike. draw paints the first, and strays no farther than bleed.
	repeat(areas []box, draw func())
}

const (
	bleed     = 1.2
	hairline  = 0.48
	heavyRule = 0.72
)

type box struct{ left, top, right, bottom float64 }

func (b box) width() float64  { return b.right - b.left }
func (b box) height() float64 { return b.bottom - b.top }

func horizontal(left, right, y float64) box {
	return box{left, y - hairline/2, right, y + hairline/2}
}

func vertical(x, top, bottom float64) box {
	return box{x - hairline/2, top, x + hairline/2, bottom}
}

func (b box) outline() []box {
	return []box{
		horizontal(b.left, b.right, b.top), horizontal(b.left, b.right, b.bottom),
		vertical(b.left, b.top, b.bottom), vertical(b.right, b.top, b.bottom),
	}
}

// A ribbon is the area between two lines that run from left to right, with its
// edge traced by a round pen. Where the two are one it is a plain line, and a
// run of one rib is a dot or a bar.
type ribbon struct {
	runs [][]rib
	pen  float64 // diameter
	ink  color.RGBA
}

type rib struct{ x, top, bottom float64 }

type point struct{ x, y float64 }

// path returns the points to trace for a run, and whether they enclose an area.
func path(run []rib) (points []point, closed bool) {
	add := func(p point) {
		// A level stretch needs only its ends.
		if n := len(points); n >= 2 && points[n-1].y == p.y && points[n-2].y == p.y &&
			(p.x-points[n-1].x)*(points[n-1].x-points[n-2].x) >= 0 {
			points = points[:n-1]
		}
		points = append(points, p)
	}
	for _, r := range run {
		add(point{r.x, r.top})
		closed = closed || r.top != r.bottom
	}
	for i := len(run) - 1; closed && i >= 0; i-- {
		add(point{run[i].x, run[i].bottom})
	}
	return points, closed
}

// Blue and vermilion stay apart in every kind of colour blindness, and the
// line, the envelope and the others differ in lightness for grey printing.
var (
	white       = color.RGBA{255, 255, 255, 255}
	textInk     = color.RGBA{26, 26, 26, 255}
	faintInk    = color.RGBA{88, 88, 88, 255}
	gridInk     = color.RGBA{235, 235, 235, 255}
	othersInk   = color.RGBA{188, 188, 188, 255}
	lineInk     = color.RGBA{8, 64, 129, 255}
	envelopeInk = color.RGBA{116, 173, 222, 255}
	warningInk  = color.RGBA{196, 72, 0, 255}
	phaseInk    = color.RGBA{140, 140, 140, 255}
)
