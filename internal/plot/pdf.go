package plot

import (
	"fmt"
	"image"
	"image/color"
	"io"
	"math"
	"sync"
	"time"

	"codeberg.org/go-pdf/fpdf"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgpdf"
)

// A pdfPage paints on gonum's canvas, whose y runs upwards.
type pdfPage struct {
	*vgpdf.Canvas
	height float64
}

// gonum hides its document, so only these defaults can keep the clock and the
// order of a map out of the file.
var makePDFsReproducible = sync.OnceFunc(func() {
	fpdf.SetDefaultCatalogSort(true)
	fpdf.SetDefaultCreationDate(time.Unix(0, 0).UTC())
	fpdf.SetDefaultModificationDate(time.Unix(0, 0).UTC())
})

func writePDF(w io.Writer, c chart) (err error) {
	// gonum converts fonts in a temporary directory, and panics if it cannot.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("draw PDF: %v", cause)
		}
	}()
	makePDFsReproducible()
	page := c.page()
	p := pdfPage{vgpdf.New(vg.Length(page.width()), vg.Length(page.height())), page.height()}
	c.paint(p)
	_, err = p.WriteTo(w)
	return err
}

func (p pdfPage) at(x, y float64) vg.Point {
	return vg.Point{X: vg.Length(x), Y: vg.Length(p.height - y)}
}

func (p pdfPage) rectangle(b box) vg.Rectangle {
	return vg.Rectangle{Min: p.at(b.left, b.bottom), Max: p.at(b.right, b.top)}
}

func (p pdfPage) fill(ink color.RGBA, boxes ...box) {
	var outlines vg.Path
	for _, b := range boxes {
		outlines = append(outlines, p.rectangle(b).Path()...)
	}
	if len(outlines) > 0 {
		p.SetColor(ink)
		p.Fill(outlines)
	}
}

func (p pdfPage) ribbon(r ribbon) {
	p.SetColor(r.ink)
	p.SetLineWidth(vg.Length(r.pen))
	for _, run := range r.runs {
		points, closed := path(run)
		if closed {
			p.Fill(p.polygon(points))
			points = append(points, points[0])
		}
		if run[len(run)-1].x-run[0].x < r.pen {
			p.Fill(p.polygon(circle(points[0], r.pen/2)))
		}
		if len(points) > 1 {
			p.Stroke(p.blunted(points))
		}
	}
}

func (p pdfPage) polygon(points []point) (outline vg.Path) {
	outline.Move(p.at(points[0].x, points[0].y))
	for _, next := range points[1:] {
		outline.Line(p.at(next.x, next.y))
	}
	outline.Close()
	return outline
}

func circle(centre point, radius float64) []point {
	points := make([]point, 4+int(12*radius))
	for i := range points {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(len(points)))
		points[i] = point{centre.x + radius*cos, centre.y + radius*sin}
	}
	return points
}

// blunted breaks a line at its sharp turns. gonum offers only mitred joins,
// whose tips would show peaks that are not in the data.
func (p pdfPage) blunted(points []point) (line vg.Path) {
	line.Move(p.at(points[0].x, points[0].y))
	for i := 1; i < len(points); i++ {
		a, b := points[i-1], points[i]
		line.Line(p.at(b.x, b.y))
		if i+1 < len(points) && (b.x-a.x)*(points[i+1].x-b.x)+(b.y-a.y)*(points[i+1].y-b.y) < 0 {
			line.Move(p.at(b.x, b.y))
		}
	}
	return line
}

func (p pdfPage) picture(area box, img *image.Paletted) {
	// gonum's canvas draws an image upside down.
	p.Push()
	defer p.Pop()
	p.Translate(p.at(area.left, area.top))
	p.Scale(1, -1)
	p.DrawImage(vg.Rectangle{Max: p.rectangle(area).Size()}, enlarged(img, area))
}

func (p pdfPage) repeat(areas []box, draw func()) {
	for _, b := range areas {
		p.Push()
		p.Translate(p.at(b.left, b.top).Sub(p.at(areas[0].left, areas[0].top)))
		draw()
		p.Pop()
	}
}
