// Package words spells quantities for people.
package words

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Unknown stands where a figure is not known.
const Unknown = "n/a"

// Count spells a number of things: "1 GPU", "2 GPUs".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// List names the first few of some things, and counts the rest.
func List(names []string) string {
	const most = 4
	if len(names) > most+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Number keeps three significant digits and all whole ones, so that a small figure never reads as 0.
func Number(x float64) string {
	if math.IsNaN(x) {
		return Unknown
	}
	if x == math.Trunc(x) {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'f', max(0, 2-int(math.Floor(math.Log10(math.Abs(x))))), 64)
}

// Energy spells watt-hours, from 1,000 on as kWh and then MWh.
func Energy(wattHours float64) string {
	switch {
	case math.IsNaN(wattHours):
		return Unknown
	case wattHours >= 1e6:
		return Number(wattHours/1e6) + " MWh"
	case wattHours >= 1000:
		return Number(wattHours/1000) + " kWh"
	}
	return Number(wattHours) + " Wh"
}

// Percent spells a share, and never rounds an incomplete one up to 100%.
func Percent(share float64) string {
	if math.IsNaN(share) {
		return Unknown
	}
	if share > 0 && share < 0.001 {
		return "under 0.1%"
	}
	if share > 0.99 && share < 0.9995 || share > 0 && share < 0.01 {
		return fmt.Sprintf("%.1f%%", 100*share)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// Duration spells microseconds in the two largest units that matter.
func Duration(micros int64) string {
	const day = 24 * time.Hour
	two := func(d, large, small time.Duration, largeName, smallName string) string {
		if d = d.Round(small); d%large == 0 {
			return fmt.Sprintf("%d %s", d/large, largeName)
		}
		return fmt.Sprintf("%d %s %d %s", d/large, largeName, d%large/small, smallName)
	}
	const century = 36500 * day
	switch d := time.Duration(min(micros, century.Microseconds())) * time.Microsecond; {
	case d >= 3*day:
		return two(d, day, time.Hour, "d", "h")
	case d >= time.Hour:
		return two(d, time.Hour, time.Minute, "h", "min")
	case d >= 10*time.Minute:
		return two(d, time.Minute, time.Minute, "min", "")
	case d >= time.Minute:
		return two(d, time.Minute, time.Second, "min", "s")
	case d < time.Millisecond:
		return strconv.FormatFloat(float64(micros)/1e6, 'f', -1, 64) + " s"
	default: // d.Seconds() adds two floats, which makes 1.8199999999999998 of 1.82
		return strconv.FormatFloat(float64(d.Round(time.Millisecond).Milliseconds())/1000, 'f', -1, 64) + " s"
	}
}
