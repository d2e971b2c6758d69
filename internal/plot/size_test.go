package plot

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

func TestParseSize(t *testing.T) {
	for text, want := range map[string][2]float64{
		"7x4": {7, 4}, "7 X 4 in": {7, 4}, "7in×4in": {7, 4}, "3.4in": {3.4, 0}, "5": {5, 0},
		"8.5x6cm": {3.3465, 2.3622}, "85mm": {3.3465, 0}, "1600x900px": {8, 4.5}, "800px": {8, 0},
		"column": {3.4, 0}, "Page": {7, 0},
	} {
		got, err := ParseSize(text)
		if err != nil || math.Abs(got.Width-want[0]) > 1e-4 || math.Abs(got.Height-want[1]) > 1e-4 {
			t.Errorf("ParseSize(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"": "cannot read", "big": "cannot read", "7x": "cannot read", "7x4x2": "cannot read", "0x4": "cannot read",
		"-7": "cannot read", "NaN": "cannot read", "7cmx4in": "cannot read", "7ft": "cannot read", "8c5cm": "cannot read",
		"1cm5cm": "cannot read", "inf": "1 to 40 inches", "1600x900": "add cm, mm or px", "5mm": "1 to 40 inches",
		"100x100px": "200 to 8000 pixels", "9000px": "200 to 8000 pixels",
	} {
		if _, err := ParseSize(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseSize(%q): error %v, want one with %q", text, err, want)
		}
	}
}

func TestParseFormat(t *testing.T) {
	if f, err := ParseFormat("SVG"); f != SVG || err != nil {
		t.Errorf("SVG gives %q, %v", f, err)
	}
	if _, err := ParseFormat("jpg"); err == nil || !strings.Contains(err.Error(), "png, svg or pdf") {
		t.Errorf("jpg gives %v, want the list of formats", err)
	}
}

func TestEverySizeInPixelsWithinTheLimitsIsKept(t *testing.T) {
	sides := []float64{fewestPixels, 450, 1600, mostPixels}
	for _, width := range sides {
		for _, height := range sides {
			text := fmt.Sprintf("%vx%vpx", width, height)
			size, err := ParseSize(text)
			if err != nil {
				t.Error(err)
				continue
			}
			if math.Round(size.Width*size.DPI) != width || math.Round(size.Height*size.DPI) != height {
				t.Errorf("ParseSize(%q) = %v", text, size)
			}
		}
	}
}
