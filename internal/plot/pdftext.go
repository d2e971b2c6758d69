package plot

import (
	"image/color"
	"math"

	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"golang.org/x/text/encoding/charmap"
	"gonum.org/v1/plot/vg"
)

// text works within two limits of gonum's canvas: its text is Windows-1252,
// and a second font replaces the first throughout the file. Bold and other
// scripts are therefore outlines, with unseen text on top to search and copy.
func (p pdfPage) text(l label) {
	p.SetColor(l.ink)
	p.Push()
	defer p.Pop()
	p.Translate(p.at(l.at.x, l.at.y))
	if l.upwards {
		p.Rotate(math.Pi / 2)
	}
	p.Translate(vg.Point{X: vg.Length(-l.align * l.width(l.text))})

	// gonum converts a font anew for each size, so one size is scaled.
	const size = 100
	p.Scale(l.size/size, l.size/size)
	l.size = size

	var encoded []byte
	outlined := l.bold
	for _, r := range l.text {
		b, ok := charmap.Windows1252.EncodeRune(r)
		if !ok {
			b, outlined = '?', true
		}
		encoded = append(encoded, b)
	}
	if outlined {
		p.Fill(l.outlines())
		p.SetColor(color.Transparent)
	}
	p.FillString(style{size: size}.face(), vg.Point{}, string(encoded))
}

// outlines traces the label's glyphs from the origin, with y upwards.
func (l label) outlines() (path vg.Path) {
	font := l.face().Face
	var buffer sfnt.Buffer
	along := 0.0
	at := func(p fixed.Point26_6) vg.Point {
		return vg.Point{X: vg.Length(along + float64(p.X)/64), Y: vg.Length(-p.Y) / 64}
	}
	for _, r := range l.text {
		// The font is compiled in, and has a box for the characters it lacks.
		glyph, _ := font.GlyphIndex(&buffer, r)
		segments, _ := font.LoadGlyph(&buffer, glyph, fixed.Int26_6(l.size*64), nil)
		for _, s := range segments {
			switch s.Op {
			case sfnt.SegmentOpMoveTo:
				path.Move(at(s.Args[0]))
			case sfnt.SegmentOpLineTo:
				path.Line(at(s.Args[0]))
			case sfnt.SegmentOpQuadTo: // TrueType's only curve; a PDF's are cubic
				start, pull, end := path[len(path)-1].Pos, at(s.Args[0]).Scale(2.0/3), at(s.Args[1])
				path.CubeTo(start.Scale(1.0/3).Add(pull), end.Scale(1.0/3).Add(pull), end)
			}
		}
		along += l.advance(r)
	}
	return path
}
