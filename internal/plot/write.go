package plot

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
)

// Format is a kind of picture file, named by its extension.
type Format string

// The formats that Write knows.
const (
	PNG Format = "png"
	SVG Format = "svg"
	PDF Format = "pdf"
)

// ParseFormat reads a format's name, in any letter case.
func ParseFormat(s string) (Format, error) {
	switch f := Format(strings.ToLower(s)); f {
	case PNG, SVG, PDF:
		return f, nil
	}
	return "", fmt.Errorf("unknown plot format %q: use png, svg or pdf", s)
}

// Write draws f at the given size. The same arguments give the same bytes. It
// does not change f, may be called concurrently, and writes nothing if the
// figure does not fit.
func Write(w io.Writer, f *Figure, format Format, size Size) error {
	if err := errors.Join(f.check(), size.check()); err != nil {
		return err
	}
	c, err := layOut(f, size)
	if err != nil {
		return err
	}
	switch format {
	case PNG:
		return writePNG(w, c, size.resolution(c.page()))
	case SVG:
		return writeSVG(w, c)
	case PDF:
		return writePDF(w, c)
	}
	return fmt.Errorf("unknown plot format %q", format)
}

// Bounds that keep the arithmetic of the axes from overflowing.
const (
	farthestTime = 3e17 // microseconds from 1970: past the year 9999
	largestValue = 1e100
)

func (f *Figure) check() error {
	if len(f.Series) == 0 {
		return errors.New("nothing to plot")
	}
	if !validStretch(f.Start, f.End) {
		return errors.New("the time axis of the plot is reversed or out of range")
	}
	for _, s := range f.Series {
		for _, p := range s.Points {
			if !validStretch(p.From, p.To) || !(math.Abs(p.Min)+math.Abs(p.Mean)+math.Abs(p.Max) < largestValue) {
				return fmt.Errorf("cannot plot %q: a time or value is out of range", s.Label)
			}
		}
	}
	return nil
}

func validStretch(from, to int64) bool {
	return -farthestTime < from && from <= to && to < farthestTime
}

// A chart is a figure whose parts have all found their place.
type chart interface {
	page() box
	paint(canvas)
}

const (
	mostStrips = 32

	largestType, smallestType = 8.0, 6.0 // points
)

// layOut uses the largest type with which the figure fits.
func layOut(f *Figure, size Size) (chart, error) {
	place, width := placeStrips, stripsWidth(len(f.Series))
	if len(f.Series) > mostStrips {
		place, width = placeHeatMap, pageWidth
	}
	if size.Width == 0 {
		size.Width = width
	}
	em := largestType
	if size.Width < narrowWidth {
		em--
	}
	for ; em >= smallestType; em-- {
		if c, ok := place(newSheet(f, size, em)); ok {
			return c, nil
		}
	}
	what := "the plot of " + counted(len(f.Series), f.noun())
	if _, ok := place(newSheet(f, Size{Width: size.Width}, smallestType)); ok {
		return nil, fmt.Errorf("%s does not fit in %.3g x %.3g in: make it taller, or give only a width", what, size.Width, size.Height)
	}
	return nil, fmt.Errorf("%s does not fit in a width of %.3g in: make it wider", what, size.Width)
}

func (f *Figure) noun() string {
	if f.Noun == "" {
		return "GPU"
	}
	return f.Noun
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return formatNumber(float64(n)) + " " + noun + "s"
}
