package observe

import (
	"errors"
	"math"

	"gputrack/internal/csvlog"
	"gputrack/internal/stats"
)

// A driver can report several times the power limit as if it were a reading.
const (
	possibleOverLimit = 2    // A board passes its limit for moments, but never by this factor.
	possibleWatts     = 3000 // No board draws so much. This serves a log without the limit.
)

// ImpossiblePower counts the readings of a file that no GPU can have drawn.
type ImpossiblePower struct {
	Count int
	Line  int     // The first is in this line,
	Watts float64 // and has this value.
}

var errSeveralPowers = errors.New("begins a round of processes with different powers, and does not say which GPU each is on; " +
	"add a column gpu_uuid or index, or remove the column of power")

// mayBeSeveralGPUs reports whether the processes of one round have different powers and name no GPU.
// To take the mean of several GPUs' powers would give a fraction of their energy.
func mayBeSeveralGPUs(lines []csvlog.Record) bool {
	if lines[0].Labels.Layout.NamesGPU {
		return false
	}
	var powers stats.Summary
	for i := range lines {
		powers.Add(lines[i].Value(csvlog.Power))
	}
	return powers.Max() > powers.Min()
}

// mostWatts is the highest reading of power that a row can truly have.
func mostWatts(line *csvlog.Record) float64 {
	if limit := line.Value(csvlog.PowerLimit); limit > 0 {
		return possibleOverLimit * limit
	}
	return possibleWatts
}

// dropImpossiblePower takes the highest reading out of a span's power. If the rest is still impossible, the power
// is unknown. The energy is then counted from the row before, since one lost reading must not cost that.
func (r *Reader) dropImpossiblePower(span *csvlog.Record, power level, polls float64) level {
	highest := orElse(power.peak, power.mean)
	r.file.ImpossiblePower.add(span.Line, highest)
	if rest := power.without(highest, polls); rest.mean <= mostWatts(span) {
		return rest
	}
	return single(unknown)
}

func (p *ImpossiblePower) add(line int, watts float64) {
	if p.Count == 0 {
		p.Line = line
		p.Watts = watts
	}
	p.Count++
}

// without is the level of the other polls of a row. Their peak is not in the log, so their mean stands for it.
//
// It undoes one step of Welford's method. For example, ten polls with a mean of 590 W,
// of which one read 5,000 W, leave nine with a mean of 100 W.
func (l level) without(reading, polls float64) level {
	if polls <= 1 {
		return single(unknown)
	}
	mean := (polls*l.mean - reading) / (polls - 1)
	squares := (polls - 1) * l.std * l.std
	ownSquares := (reading - l.mean) * (reading - mean)
	// A deviation that is too small for the reading shows that it was one of the driver's samples, not a poll.
	const rounding = 0.99
	if squares < rounding*ownSquares || mean < 0 {
		return level{low: l.low, mean: l.mean, std: l.std, peak: l.mean}
	}
	std := math.Sqrt(max(0, squares-ownSquares) / max(1, polls-2))
	return level{low: l.low, mean: mean, std: std, peak: mean}
}
