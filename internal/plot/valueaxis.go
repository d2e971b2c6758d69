package plot

import (
	"math"
	"strconv"
	"strings"
)

// A valueScale holds zero, every value and every limit of a figure.
type valueScale struct {
	low, high float64
	unit      string // as shown, which may be a larger one than the values are in
	perUnit   float64
}

// largerUnits take over from twice their size.
var largerUnits = map[string]struct {
	name  string
	times float64
}{
	"MiB": {"GiB", 1024}, "GiB": {"TiB", 1024}, "Wh": {"kWh", 1000}, "kWh": {"MWh", 1000},
	"ms": {"s", 1000}, "s": {"min", 60}, "min": {"h", 60}, "h": {"days", 24},
}

// scaleFor takes in zero and the values, where they are known.
func scaleFor(unit string, values ...float64) valueScale {
	v := valueScale{unit: unit, perUnit: 1}
	if unit == "%" {
		v.high = 100
	}
	for _, value := range values {
		if known(value) {
			v.low, v.high = min(v.low, value), max(v.high, value)
		}
	}
	if v.high-v.low < 1/largestValue {
		v.high = 1
	}
	for next, ok := largerUnits[unit]; ok && v.high >= 2*v.perUnit*next.times; next, ok = largerUnits[v.unit] {
		v.unit, v.perUnit = next.name, v.perUnit*next.times
	}
	v.high += 0.04 * (v.high - v.low)
	return v
}

func known(v float64) bool { return math.Abs(v) < largestValue }

func (v valueScale) format(value float64) string { return formatNumber(value / v.perUnit) }

// rounded spells a value with three digits, or all that stand before the point.
func (v valueScale) rounded(value float64) string {
	if value /= v.perUnit; math.Abs(value) >= 100 {
		return formatNumber(math.Round(value))
	}
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	return formatNumber(value)
}

func (v valueScale) title(quantity string) string {
	if v.unit == "" {
		return clean(quantity)
	}
	return clean(quantity + " (" + v.unit + ")")
}

func newValueScale(f *Figure) valueScale {
	var low, high float64
	for _, s := range f.Series {
		if s.hasLimit() {
			high = max(high, s.Limit)
		}
		for _, p := range s.Points {
			if f.shows(p) {
				low, high = min(low, p.Min, p.Mean), max(high, p.Max, p.Mean)
			}
		}
	}
	return scaleFor(f.Unit, low, high)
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
	power := v.powerOfTen(least)
	for _, multiple := range []float64{1, 2, 2.5, 4, 5, 10} {
		step := multiple * power
		if step < least || multiple == 4 && v.unit == "%" { // or 100 would have no tick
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
	power = v.powerOfTen(math.Abs(end))
	if end = math.Trunc(end/power) * power; math.Abs(v.fraction(end)-v.fraction(0))*length < spacing/2 {
		return []float64{0}
	}
	return []float64{0, end}
}

// powerOfTen is the largest one, in the unit shown, that is no more than value.
func (v valueScale) powerOfTen(value float64) float64 {
	return v.perUnit * math.Pow(10, math.Floor(math.Log10(value/v.perUnit)))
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

func (s timeSheet) widestNumber(values []float64) (width float64) {
	for _, v := range values {
		width = max(width, s.plain().width(s.values.format(v)))
	}
	return width
}

const (
	tickLength = 2.4
	tickRoom   = tickLength + 1.6 // from an axis to its labels
)

// paintGrid draws a panel's rules and its two axis lines.
func (s timeSheet) paintGrid(p canvas, area box, ticks []float64) {
	var rules []box
	for _, v := range ticks {
		rules = append(rules, horizontal(area.left, area.right, s.values.y(area, v)))
	}
	p.fill(gridInk, rules...)
	p.fill(faintInk, vertical(area.left, area.top, area.bottom), horizontal(area.left, area.right, area.bottom))
}

// paintValueTicks marks the left edge of area.
func (s timeSheet) paintValueTicks(p canvas, area box, ticks []float64, labelled bool) {
	var marks []box
	for _, v := range ticks {
		y := s.values.y(area, v)
		marks = append(marks, horizontal(area.left-tickLength, area.left, y))
		if labelled {
			p.text(label{style: s.plain(), text: s.values.format(v), at: point{area.left - tickRoom, y + capHeight*s.em/2}, align: alignRight})
		}
	}
	p.fill(faintInk, marks...)
}
