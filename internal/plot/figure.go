// Package plot draws figures from plain data: a Figure of one quantity on many
// GPUs, an Overview or Overlay of several, Scaling, and Bars.
//
// Fill one and call Write. It places the parts once, in points, and paints them
// on gonum's canvas for PNG, SVG or PDF. Text comes from logs and flags and is
// drawn as it is.
package plot

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// Heading is what stands above any figure.
type Heading struct {
	Title     string
	Subtitle  string // model, job, window; may be empty
	Simulated bool   // the data is made up, and the picture must say so
	// Bare is for a paper: no title, subtitle, host or date, and a BareLabel for each label.
	Bare bool
}

// Figure is one quantity over time: a strip for each series, or a heat map when
// there are too many for strips.
type Figure struct {
	Title, Subtitle string // these four as in Heading
	Simulated, Bare bool

	Quantity  string // "GPU memory"
	Unit      string // of every value here: "MiB", "W", "%", "°C", "MB/s"
	LimitName string // what Series.Limit is: "capacity", "power limit"
	RangeName string // what lies between a point's Min and Max; "min–max" if empty
	Noun      string // what a series is, in the singular: "GPU", "port"

	Start, End int64          // the time axis, in Unix microseconds; may be equal
	Zone       *time.Location // the wall clock of the tick labels
	ZoneName   string         // for the axis label; empty where the log has none
	Elapsed    bool           // label the axis with the time since Start, not the clock

	Series []Series // in the order to draw, those of one host adjacent
	Phases []Phase  // in order of time
}

// Series is one GPU's line.
type Series struct {
	Label     string  // short and unique
	BareLabel string  // gives nobody away; the noun and a number if empty
	Host      string  // may be empty
	Limit     float64 // NaN when unknown
	Points    []Point // in order of time, all finite; empty when nothing is known
}

// Point sums up the polls of one stretch of time.
type Point struct {
	// From and To bound the stretch, in Unix microseconds. They are equal for
	// a single reading.
	From, To       int64
	Min, Mean, Max float64
	AfterGap       bool // data is missing between the previous point and this one
}

// Phase is a named part of the run. It lasts until the next one starts.
type Phase struct {
	Name  string // empty for a stretch without a name
	Start int64  // Unix microseconds
}

func (f *Figure) heading() Heading  { return Heading{f.Title, f.Subtitle, f.Simulated, f.Bare} }
func (f *Figure) noun() string      { return cmp.Or(f.Noun, "GPU") }
func (f *Figure) rangeName() string { return cmp.Or(f.RangeName, "min–max") }

const mostStrips = 32

func (f *Figure) plan() (plan, error) {
	f = f.anonymousIfBare()
	place, width := placeStrips, stripsWidth(len(f.Series))
	if len(f.Series) > mostStrips {
		place, width = placeHeatMap, pageWidth
	}
	return plan{f.heading(), "the plot of " + counted(len(f.Series), f.noun()), width, func(s *sheet) (chart, bool) {
		return place(s.showing(f))
	}}, f.check()
}

func (f *Figure) anonymousIfBare() *Figure {
	if !f.Bare {
		return f
	}
	bare, nodes := *f, 0
	bare.Elapsed, bare.Series = true, slices.Clone(f.Series)
	for i, s := range f.Series {
		if i == 0 || s.Host != f.Series[i-1].Host {
			nodes++
		}
		bare.Series[i].Label, bare.Series[i].Host = bareLabel(s.BareLabel, f.noun(), i), fmt.Sprint("node ", nodes)
	}
	return &bare
}

func bareLabel(given, noun string, index int) string {
	return cmp.Or(given, fmt.Sprint(noun, " ", index+1))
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
