package analyze

import (
	"math"

	"gputrack/internal/csvlog"
	"gputrack/internal/stats"
)

// unneededFields are the columns that this request lets the parser skip.
func unneededFields(request *Request) (fields []csvlog.Field) {
	if request.By != ByProcess {
		fields = append(fields, csvlog.ProcessPeak, csvlog.ProcessPolls, csvlog.ProcessMean, csvlog.ProcessStd)
	}
	if request.Scope != WholeGPU {
		fields = append(fields, csvlog.GPUMemoryMean, csvlog.GPUMemoryStd)
	}
	return fields
}

// level is one quantity over the polls of an observation.
type level struct {
	low, mean, std, high float64
}

func single(x float64) level { return level{x, x, 0, x} }

// levelOf takes a span's cells, and makes do with the last poll where a log lacks the others.
func levelOf(last, low, mean, std, high float64) level {
	if mean != mean {
		return level{last, last, math.NaN(), orElse(high, last)}
	}
	if !(low <= mean) {
		low = mean
	}
	return level{low, mean, std, high}
}

func (l level) summary(polls float64) stats.Summary {
	return stats.Summarized(polls, l.mean, l.std, l.high)
}

func (l level) addTo(cell *stats.Cell, polls float64) {
	cell.Add(l.low, l.mean, orElse(l.high, l.mean), polls)
}

func orElse(x, otherwise float64) float64 {
	if x != x {
		return otherwise
	}
	return x
}

// microsOf takes an unknown length as none.
func microsOf(seconds float64) int64 { return int64(orElse(seconds, 0)*float64(stats.Second) + 0.5) }

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// reading is an observation as one scope sees it. A row of a log without
// spans is a span of one poll and no length.
type reading struct {
	stats.Interval
	polls         float64
	inScope       bool
	inUse         float64 // 1, 0 or NaN
	memory, power level
	util          float64
	counter       float64 // of a span, in joules
}

func (r *reading) span() stats.Span {
	return stats.Span{Interval: r.Interval, Watts: r.power.mean, Counter: r.counter, InUse: r.inUse}
}

// readPoint fills in an observation of a log without spans.
func (r *reading) readPoint(rows []csvlog.Record, scope Scope) {
	first := &rows[0]
	memory, power, util := first.Value(csvlog.ProcessMemory), first.Value(csvlog.Power), first.Value(csvlog.Util)
	if len(rows) > 1 {
		memory, power, util = sumOf(rows, csvlog.ProcessMemory), meanOf(rows, csvlog.Power), meanOf(rows, csvlog.Util)
	}
	hasProcess := first.Labels.PID != csvlog.NoPID || memory == memory
	r.polls, r.util, r.power, r.inScope, r.inUse = 1, util, single(power), hasProcess, oneIf(hasProcess)
	switch {
	case !first.Labels.Layout.Processes && util != util:
		r.inUse = math.NaN()
	case !first.Labels.Layout.Processes:
		r.inUse = oneIf(util > 0)
	case !hasProcess:
		memory = 0
	}
	if scope == WholeGPU {
		memory, r.inScope = first.Value(csvlog.GPUMemory), true
	}
	r.memory = single(memory)
}

// readSpan fills in an observation of format 1.
func (r *reading) readSpan(rows []csvlog.Record, scope Scope) {
	row := &rows[0]
	r.From, r.counter = r.To-microsOf(row.Value(csvlog.Span)), row.Value(csvlog.EnergyCounter)
	hasProcess := row.Labels.PID != csvlog.NoPID || row.Value(csvlog.TrackedMean) >= 0
	r.polls, r.util = orElse(row.Value(csvlog.Polls), 0), orElse(row.Value(csvlog.UtilMean), row.Value(csvlog.Util))
	r.power = levelOf(row.Value(csvlog.Power), row.Value(csvlog.PowerMin), row.Value(csvlog.PowerMean), row.Value(csvlog.PowerStd), row.Value(csvlog.PowerMax))
	r.inScope, r.inUse = hasProcess, oneIf(hasProcess)
	switch {
	case scope == WholeGPU:
		r.inScope, r.inUse = true, oneIf(hasProcess || row.Value(csvlog.OtherProcesses) > 0)
		r.memory = levelOf(row.Value(csvlog.GPUMemory), math.NaN(), row.Value(csvlog.GPUMemoryMean), row.Value(csvlog.GPUMemoryStd), row.Value(csvlog.GPUMemoryPeak))
	case hasProcess:
		r.memory = levelOf(sumOf(rows, csvlog.ProcessMemory), math.NaN(), row.Value(csvlog.TrackedMean), row.Value(csvlog.TrackedStd), row.Value(csvlog.TrackedPeak))
		if row.Labels.Layout.Has(csvlog.TrackedMean) && math.IsNaN(row.Value(csvlog.TrackedMean)) {
			r.memory = single(math.NaN())
		}
	default:
		r.memory = single(0)
	}
	if !hasProcess && row.Labels.Layout.Has(csvlog.OtherProcesses) && math.IsNaN(row.Value(csvlog.OtherProcesses)) {
		// The list of processes could not be read, so the GPU may not have been idle.
		if r.inUse = math.NaN(); scope != WholeGPU {
			r.memory = single(math.NaN())
		}
	}
}

// sumOf is unknown if any part is: a partial sum would pass for the whole.
func sumOf(rows []csvlog.Record, f csvlog.Field) (sum float64) {
	for i := range rows {
		sum += rows[i].Value(f)
	}
	return sum
}

func meanOf(rows []csvlog.Record, f csvlog.Field) float64 {
	var mean stats.Mean
	for i := range rows {
		mean.Add(rows[i].Value(f), 1)
	}
	return mean.Value()
}

// metricOf adds up a metric that each process has its own share of.
func metricOf(rows []csvlog.Record, f csvlog.Field, perProcess bool) float64 {
	value := rows[0].Value(f)
	for i := 1; perProcess && i < len(rows); i++ {
		if share := rows[i].Value(f); share == share {
			value = orElse(value, 0) + share
		}
	}
	return value
}
