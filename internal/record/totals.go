package record

import (
	"math"
	"time"

	"gputrack/internal/csvlog"
	"gputrack/internal/gpu"
	"gputrack/internal/metric"
)

// Totals sums up a run for the lines that follow a command.
type Totals struct {
	Duration time.Duration
	Devices  []DeviceTotals
	Host     metric.Values // as in a row that spans the run
}

// DeviceTotals is one device's part. NaN is unknown.
type DeviceTotals struct {
	gpu.Info
	PeakMiB       float64 // of its tracked processes together
	PeakDeviceMiB float64
	EnergyJ       float64 // of the whole board, idle time included
}

func (r *Recorder) totals(duration time.Duration) Totals {
	orUnknown := func(x float64, known bool) float64 {
		if known {
			return x
		}
		return math.NaN()
	}
	totals := Totals{Duration: duration, Host: r.host.whole.take(time.Time{})}
	for _, s := range r.series {
		if !s.standby {
			totals.Devices = append(totals.Devices, DeviceTotals{
				Info:          s.info,
				PeakMiB:       orUnknown(s.peakMiB, s.peakMiB >= 0),
				PeakDeviceMiB: orUnknown(s.peakDeviceMiB, s.peakDeviceMiB >= 0),
				EnergyJ:       orUnknown(s.meter.settledJ+s.meter.integratedJ, s.meter.known),
			})
		}
	}
	return totals
}

// meter adds up energy: the counter's rise where there is one, else mean
// power times time.
type meter struct {
	counterJ    float64 // the latest reading
	settledJ    float64 // up to that reading
	integratedJ float64 // since
	known       bool
}

// add takes in a span, and reports whether the counter went down.
func (m *meter) add(rows *csvlog.SpanRows) (reset bool) {
	if !math.IsNaN(rows.Power.Mean) {
		m.integratedJ += rows.Power.Mean * rows.Length.Seconds()
		m.known = true
	}
	if math.IsNaN(rows.EnergyJ) {
		return false
	}
	rise := rows.EnergyJ - m.counterJ
	if rise >= 0 && rows.Length > 0 { // a span without length follows a gap, which does not count
		m.integratedJ, m.known = rise, true
	}
	m.settledJ += m.integratedJ
	m.counterJ, m.integratedJ = rows.EnergyJ, 0
	return rise < 0
}
