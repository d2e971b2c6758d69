package plot

import (
	"fmt"
	"strconv"
	"strings"
)

// Size is a picture's size in inches. A zero field is chosen to suit the figure.
type Size struct {
	Width, Height float64

	dpi float64 // set for a size given in pixels, which a PNG then has exactly
}

const (
	columnWidth = 3.4 // inches: one column of a two-column journal
	pageWidth   = 7.0 // inches: both columns, or the text of an A4 page
	narrowWidth = 5.0 // inches: below it, type is smaller and pixels finer

	shortestSide, longestSide = 1, 40 // inches
	fewestPixels, mostPixels  = 200, 8000
)

var unitsPerInch = map[string]float64{"": 1, "in": 1, "cm": 2.54, "mm": 25.4}

// ParseSize reads "column", "page", or a width with an optional height and
// unit: "7x4" (inches), "3.4in", "8.5x6cm", "85mm", "1600x900px".
func ParseSize(s string) (Size, error) {
	text := strings.NewReplacer(" ", "", "×", "x").Replace(strings.ToLower(s))
	switch text {
	case "column":
		return Size{Width: columnWidth}, nil
	case "page":
		return Size{Width: pageWidth}, nil
	}
	var unit string
	for _, u := range []string{"in", "cm", "mm", "px"} {
		if strings.HasSuffix(text, u) {
			unit = u
		}
	}
	// The unit may follow both numbers, and "px" has an x of its own.
	text = strings.Replace(strings.TrimSuffix(text, unit), unit+"x", "x", 1)
	var sides [2]float64
	for i, side := range strings.SplitN(text, "x", 2) {
		v, err := strconv.ParseFloat(side, 64)
		if err != nil || !(v > 0) {
			return Size{}, fmt.Errorf("cannot read the size %q: write it like 7x4 (inches), 8.5x6cm, 85mm, 1600x900px, column or page", s)
		}
		sides[i] = v
	}
	size, perInch := Size{}, unitsPerInch[unit]
	if unit == "px" {
		longest := max(sides[0], sides[1])
		if longest > mostPixels || sides[0] < fewestPixels || sides[1] != 0 && sides[1] < fewestPixels {
			return Size{}, fmt.Errorf("size %q: each side must be from %d to %d pixels", s, fewestPixels, mostPixels)
		}
		// More pixels make the same picture sharper, and not its text smaller.
		size.dpi = sides[0] / 8
		if sides[1] != 0 {
			size.dpi = min(size.dpi, sides[1]/4.5)
		}
		size.dpi = max(size.dpi, 100, longest/longestSide)
		perInch = size.dpi
	}
	size.Width, size.Height = sides[0]/perInch, sides[1]/perInch
	if err := size.check(); err != nil {
		if unit == "" {
			return Size{}, fmt.Errorf("size %q: %w; for another unit add cm, mm or px", s, err)
		}
		return Size{}, fmt.Errorf("size %q: %w", s, err)
	}
	return size, nil
}

func (s Size) check() error {
	for _, side := range []float64{s.Width, s.Height} {
		if side != 0 && !(shortestSide <= side && side <= longestSide) {
			return fmt.Errorf("each side of a plot must be from %d to %d inches", shortestSide, longestSide)
		}
	}
	return nil
}

// resolution is a PNG's pixels per inch: enough for print, more for small
// type, and less where a poster would fill the memory.
func (s Size) resolution(page box) float64 {
	switch {
	case s.dpi != 0:
		return s.dpi
	case page.width() < narrowWidth*inch && page.height() < 12*inch:
		return 400
	}
	return min(300, mostPixels*inch/max(page.width(), page.height()))
}
