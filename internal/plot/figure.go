// Package plot draws one quantity over time for many GPUs: a strip for each,
// or a heat map when there are too many for strips.
//
// Fill a Figure and call Write. It places the parts once, in points, and paints
// them on gonum's canvas for PNG, SVG or PDF.
package plot

import "time"

// Figure is everything that one picture shows. Its text comes from logs and
// flags and is drawn as it is.
type Figure struct {
	Title     string
	Subtitle  string // model, job, window; may be empty
	Simulated bool   // the data is made up, and the picture must say so

	Quantity  string // "GPU memory"
	Unit      string // of every value here: "MiB", "W", "%", "°C", "MB/s"
	LimitName string // what Series.Limit is: "capacity", "power limit"
	Noun      string // what a series is, in the singular: "GPU", "port"

	Start, End int64          // the time axis, in Unix microseconds; may be equal
	Zone       *time.Location // the wall clock of the tick labels
	ZoneName   string         // for the axis label; empty where the log has none

	Series []Series // in the order to draw, those of one host adjacent
	Phases []Phase  // in order of time
}

// Series is one GPU's line.
type Series struct {
	Label  string  // short and unique
	Host   string  // may be empty
	Limit  float64 // NaN when unknown
	Points []Point // in order of time, all finite; empty when nothing is known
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
