package plot

import (
	"image/color"
	"strings"
	"sync"

	"codeberg.org/go-fonts/liberation/liberationsansbold"
	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"golang.org/x/image/font/opentype"
	"gonum.org/v1/plot/font"

	"gputrack/internal/safetext"
)

// Liberation Sans has the widths of Arial and Helvetica, so an SVG keeps its
// layout with whichever of them the viewer has.
var (
	regularFace = lazyFace("LiberationSans", liberationsansregular.TTF)
	boldFace    = lazyFace("LiberationSansBold", liberationsansbold.TTF)
)

func lazyFace(name font.Typeface, ttf []byte) func() font.Face {
	return sync.OnceValue(func() font.Face {
		parsed, err := opentype.Parse(ttf)
		if err != nil {
			panic(err) // the font is compiled in
		}
		return font.Face{Font: font.Font{Typeface: name}, Face: parsed}
	})
}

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

func (s style) face() font.Face {
	face := regularFace()
	if s.bold {
		face = boldFace()
	}
	face.Font.Size = font.Length(s.size)
	return face
}

// advance is the room that r takes in every format.
func (s style) advance(r rune) float64 {
	face := s.face()
	if glyph, _ := face.Face.GlyphIndex(nil, r); glyph == 0 {
		return s.size // an SVG's viewer will find it in another font
	}
	return face.Width(string(r)).Points()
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
