package plot

import (
	"math"
	"strconv"
	"strings"
)

// A valueScale holds zero, every value and every limit of a figure.
type valueScale struct{ low, high float64 }

func newValueScale(f *Figure) valueScale {
	var v valueScale
	if f.Unit == "%" {
		v.high = 100
	}
	for _, s := range f.Series {
		if s.hasLimit() {
			v.high = max(v.high, s.Limit)
		}
		for _, p := range s.Points {
			if f.shows(p) {
				v.low, v.high = min(v.low, p.Min, p.Mean), max(v.high, p.Max, p.Mean)
			}
		}
	}
	if v.high-v.low < 1/largestValue {
		v.high = 1
	}
	v.high += 0.04 * (v.high - v.low)
	return v
}

func (f *Figure) shows(p Point) bool { return p.To >= f.Start && p.From <= f.End }

func (s Series) hasLimit() bool { return s.Limit > 0 && s.Limit < largestValue }

func (v valueScale) fraction(value float64) float64 { return (value - v.low) / (v.high - v.low) }

func (v valueScale) y(area box, value float64) float64 {
	return area.bottom - v.fraction(value)*area.height()
}

// ticks returns round values at least spacing apart on an axis of this length.
func (v valueScale) ticks(length, spacing float64) (ticks []float64) {
	least := (v.high - v.low) * max(spacing/length, 1.0/8)
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, multiple := range []float64{1, 2, 2.5, 4, 5, 10} {
		step := multiple * power
		if step < least {
			continue
		}
		for i := math.Ceil(v.low / step); i*step <= v.high; i++ {
			ticks = append(ticks, i*step)
		}
		break
	}
	if len(ticks) >= 2 {
		return ticks
	}
	// A short axis has room for zero and one value near its end.
	end := v.high
	if -v.low > end {
		end = v.low
	}
	power = math.Pow(10, math.Floor(math.Log10(math.Abs(end))))
	if end = math.Trunc(end/power) * power; math.Abs(v.fraction(end)-v.fraction(0))*length < spacing/2 {
		return []float64{0}
	}
	return []float64{0, end}
}

// formatNumber writes v with thousands separators and without rounding noise.
func formatNumber(v float64) string {
	if v == 0 {
		return "0"
	}
	text := strconv.FormatFloat(v, 'g', 10, 64)
	if strings.Contains(text, "e") {
		return text
	}
	whole, _, _ := strings.Cut(text, ".")
	for i := len(whole) - 3; i > strings.Count(whole, "-"); i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

func widestNumber(st style, values []float64) (width float64) {
	for _, v := range values {
		width = max(width, st.width(formatNumber(v)))
	}
	return width
}

const (
	tickLength = 2.4
	tickRoom   = tickLength + 1.6 // from an axis to its labels
)

// paintGrid draws a panel's rules and its two axis lines.
func (s *sheet) paintGrid(p canvas, area box, ticks []float64) {
	var rules []box
	for _, v := range ticks {
		rules = append(rules, horizontal(area.left, area.right, s.values.y(area, v)))
	}
	p.fill(gridInk, rules...)
	p.fill(faintInk, vertical(area.left, area.top, area.bottom), horizontal(area.left, area.right, area.bottom))
}

// paintValueTicks marks the left edge of area.
func (s *sheet) paintValueTicks(p canvas, area box, ticks []float64, labelled bool) {
	var marks []box
	for _, v := range ticks {
		y := s.values.y(area, v)
		marks = append(marks, horizontal(area.left-tickLength, area.left, y))
		if labelled {
			p.text(label{style: s.plain(), text: formatNumber(v), at: point{area.left - tickRoom, y + capHeight*s.em/2}, align: alignRight})
		}
	}
	p.fill(faintInk, marks...)
}
