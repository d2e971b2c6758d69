package plot

import (
	"image/color"
	"strings"
	"sync"

	xfont "golang.org/x/image/font"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	_ "gonum.org/v1/plot" // loads the fonts
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"

	"gputrack/internal/safetext"
)

type style struct {
	size float64
	bold bool
	ink  color.RGBA
}

// A label is one line of text that has been through clean.
type label struct {
	style
	text    string
	at      point   // on the baseline
	align   float64 // the share of the text that comes before at
	upwards bool
}

const (
	alignCentre = 0.5
	alignRight  = 1

	capHeight = 0.72 // of the type size
	leading   = 1.25
)

// face is Liberation Sans, which has the widths of Arial and Helvetica: an SVG
// keeps its layout with whichever of them the viewer has.
func (s style) face() font.Face {
	f := font.Font{Typeface: "Liberation", Variant: "Sans"}
	if s.bold {
		f.Weight = xfont.WeightBold
	}
	return font.DefaultCache.Lookup(f, font.Length(s.size))
}

const fontUnits = 2048 // to the type size

var glyphBuffers = sync.Pool{New: func() any { return new(sfnt.Buffer) }}

func (s style) advance(r rune) float64 { return advance(s.face(), r).Points() }

// advance is the room that r takes in every format.
func advance(face font.Face, r rune) vg.Length {
	buffer := glyphBuffers.Get().(*sfnt.Buffer)
	defer glyphBuffers.Put(buffer)
	glyph, _ := face.Face.GlyphIndex(buffer, r)
	if glyph == 0 {
		return face.Font.Size // an SVG's viewer will find it in another font
	}
	units, _ := face.Face.GlyphAdvance(buffer, glyph, fontUnits, xfont.HintingNone)
	return face.Font.Size * vg.Length(units) / fontUnits
}

// fillGlyphs draws a text as outlines, from origin on its baseline.
func fillGlyphs(c vg.Canvas, face font.Face, origin vg.Point, text string) {
	buffer := glyphBuffers.Get().(*sfnt.Buffer)
	defer glyphBuffers.Put(buffer)
	var path vg.Path
	at := func(p fixed.Point26_6) vg.Point {
		return origin.Add(vg.Point{X: vg.Length(p.X), Y: vg.Length(-p.Y)}.Scale(face.Font.Size / fontUnits))
	}
	for _, r := range text {
		// The font is compiled in, and has a box for the characters it lacks.
		glyph, _ := face.Face.GlyphIndex(buffer, r)
		segments, _ := face.Face.LoadGlyph(buffer, glyph, fontUnits, nil)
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
		if len(path) > 0 {
			c.Fill(path)
		}
		path, origin.X = path[:0], origin.X+advance(face, r)
	}
}

func (s style) width(text string) (w float64) {
	for _, r := range text {
		w += s.advance(r)
	}
	return w
}

// clean makes someone else's text fit for a label. Even a poster has no room
// for what it cuts off.
func clean(text string) string {
	const longest = 1000
	// XML forbids these two, which are not control characters.
	text = strings.NewReplacer("\ufffe", "\ufffd", "\uffff", "\ufffd").Replace(safetext.Line(text))
	runes := []rune(strings.Join(strings.Fields(text), " "))
	return string(runes[:min(len(runes), longest)])
}

// shorten cuts out the middle of a text that is wider than room: names of GPUs
// and hosts may differ at either end.
func (s style) shorten(text string, room float64) string {
	if s.width(text) <= room {
		return text
	}
	if room -= s.width("…"); room < 0 {
		return ""
	}
	runes := []rune(text)
	head, tail := 0, len(runes)
	for head < tail {
		next, fromHead := runes[tail-1], head <= len(runes)-tail
		if fromHead {
			next = runes[head]
		}
		if room -= s.advance(next); room < 0 {
			break
		}
		if fromHead {
			head++
		} else {
			tail--
		}
	}
	return string(runes[:head]) + "…" + string(runes[tail:])
}

// wrap breaks text at spaces into at most the given number of lines.
func (s style) wrap(text string, room float64, most int) (lines []string) {
	for len(lines) < most-1 && s.width(text) > room {
		end, used := 0, 0.0
		for i, r := range text {
			if r == ' ' || !strings.Contains(text[:i], " ") {
				end = i
			}
			if used += s.advance(r); used > room {
				break
			}
		}
		lines, text = append(lines, text[:end]), strings.TrimSpace(text[end:])
	}
	if text != "" {
		lines = append(lines, s.shorten(text, room))
	}
	return lines
}
