package plot

import (
	"math"
	"slices"
	"strings"
)

// limits returns the different limits that are known, lowest first.
func (f *Figure) limits() (limits []float64) {
	for _, s := range f.Series {
		if s.hasLimit() {
			limits = append(limits, s.Limit)
		}
	}
	slices.Sort(limits)
	return slices.Compact(limits)
}

func (f *Figure) limitText(limit float64) string {
	if limit >= 1 {
		limit = math.Round(limit*100) / 100
	}
	return strings.TrimSpace(formatNumber(limit) + " " + clean(f.Unit))
}

// limitKey names the limit, with its value if there is only one.
func (f *Figure) limitKey() []keyItem {
	limits := f.limits()
	if len(limits) == 0 {
		return nil
	}
	text := f.LimitName
	if text == "" {
		text = "limit"
	}
	if len(limits) == 1 {
		text += " " + f.limitText(limits[0])
	}
	return []keyItem{{text: text, sample: func(p canvas, b box) {
		paintLimit(p, b, (b.top+b.bottom)/2)
	}}}
}

func paintLimit(p canvas, area box, y float64) {
	const dash, period = 3.6, 6
	var dashes []box
	for x := area.left; x < area.right; x += period {
		dashes = append(dashes, box{x, y - heavyRule/2, min(x+dash, area.right), y + heavyRule/2})
	}
	p.fill(warningInk, dashes...)
}
