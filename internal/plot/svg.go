package plot

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"html"
	"image"
	"image/color"
	"image/png"
	"io"
	"math"
	"strconv"
)

// An svgPage writes whole tenths of a point and relative moves, and a repeated
// backdrop once. gonum's canvas would repeat it for every strip, and names no
// font to fall back on.
type svgPage struct {
	bytes.Buffer
	x, y int // the end of the path being written
	err  error
}

func tenths(length float64) int { return int(math.Round(length * 10)) }

func hex(c color.RGBA) string { return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B) }

func writeSVG(w io.Writer, c chart) error {
	s, page := new(svgPage), c.page()
	fmt.Fprintf(s, `<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"`+
		` width="%.1fpt" height="%.1fpt" viewBox="0 0 %d %d" stroke-linecap="round" stroke-linejoin="round"`+
		` font-family="Liberation Sans,Arial,Helvetica,Roboto,DejaVu Sans Condensed,sans-serif">`+"\n",
		page.width(), page.height(), tenths(page.width()), tenths(page.height()))
	s.fill(white, page)
	c.paint(s)
	s.WriteString("</svg>\n")
	if s.err != nil {
		return s.err
	}
	_, err := s.WriteTo(w)
	return err
}

// step writes the way from the path's end to p, after a command or a space.
func (s *svgPage) step(before byte, p point) {
	x, y := tenths(p.x), tenths(p.y)
	text := s.AvailableBuffer()
	if before != ' ' || x >= s.x {
		text = append(text, before)
	}
	text = strconv.AppendInt(text, int64(x-s.x), 10)
	if y >= s.y {
		text = append(text, ' ')
	}
	s.Write(strconv.AppendInt(text, int64(y-s.y), 10))
	s.x, s.y = x, y
}

func (s *svgPage) path(attributes string, steps func()) {
	fmt.Fprintf(s, `<path %s d="`, attributes)
	s.x, s.y = 0, 0
	steps()
	s.WriteString("\"/>\n")
}

func (s *svgPage) fill(ink color.RGBA, boxes ...box) {
	if len(boxes) == 0 {
		return
	}
	s.path(`fill="`+hex(ink)+`"`, func() {
		for _, b := range boxes {
			s.step('m', point{b.left, b.top})
			width := tenths(b.right) - s.x
			fmt.Fprintf(s, "h%dv%dh%dz", width, tenths(b.bottom)-s.y, -width)
		}
	})
}

func (s *svgPage) ribbon(r ribbon) {
	var lines, areas [][]point
	for _, run := range r.runs {
		if points, closed := path(run); closed {
			areas = append(areas, append(points, points[0]))
		} else {
			lines = append(lines, points)
		}
	}
	s.trace(r, "none", lines)
	s.trace(r, hex(r.ink), areas)
}

func (s *svgPage) trace(r ribbon, fill string, paths [][]point) {
	if len(paths) == 0 {
		return
	}
	s.path(fmt.Sprintf(`fill="%s" stroke="%s" stroke-width="%d"`, fill, hex(r.ink), tenths(r.pen)), func() {
		for _, points := range paths {
			s.step('m', points[0])
			for _, p := range points[1:] {
				s.step(' ', p)
			}
			if len(points) == 1 {
				s.WriteString("h.1") // some viewers draw no caps on a line without length
			}
		}
	})
}

func (s *svgPage) text(l label) {
	if l.text == "" {
		return
	}
	x, y := tenths(l.at.x), tenths(l.at.y)
	fmt.Fprintf(s, `<text x="%d" y="%d" font-size="%d" fill="%s"`, x, y, tenths(l.size), hex(l.ink))
	if l.bold {
		s.WriteString(` font-weight="bold"`)
	}
	switch l.align {
	case alignCentre:
		s.WriteString(` text-anchor="middle"`)
	case alignRight:
		s.WriteString(` text-anchor="end"`)
	}
	if l.upwards {
		fmt.Fprintf(s, ` transform="rotate(-90 %d %d)"`, x, y)
	}
	// The length holds a wider font to the room that was measured.
	fmt.Fprintf(s, ` textLength="%d" lengthAdjust="spacingAndGlyphs">%s</text>`+"\n", tenths(l.width(l.text)), html.EscapeString(l.text))
}

func (s *svgPage) picture(area box, img *image.Paletted) {
	var file bytes.Buffer
	if err := png.Encode(&file, enlarged(img, area)); err != nil {
		s.err = err
	}
	fmt.Fprintf(s, `<image x="%d" y="%d" width="%d" height="%d" preserveAspectRatio="none" xlink:href="data:image/png;base64,%s"/>`+"\n",
		tenths(area.left), tenths(area.top), tenths(area.width()), tenths(area.height()), base64.StdEncoding.EncodeToString(file.Bytes()))
}

func (s *svgPage) repeat(areas []box, draw func()) {
	id := s.Len()
	fmt.Fprintf(s, `<g id="g%d">`+"\n", id)
	draw()
	s.WriteString("</g>\n")
	for _, b := range areas[1:] {
		fmt.Fprintf(s, `<use xlink:href="#g%d" x="%d" y="%d"/>`+"\n", id, tenths(b.left-areas[0].left), tenths(b.top-areas[0].top))
	}
}
