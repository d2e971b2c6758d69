package observe

import (
	"math"
	"slices"
	"strings"

	"gputrack/internal/csvlog"
	"gputrack/internal/metric"
	"gputrack/internal/stats"
)

var unknown = math.NaN()

// fill reads the cells of one GPU's rows at one time.
func (r *Reader) fill(o *Observation, rows []csvlog.Record) error {
	first := &rows[0]
	o.Polls = 1
	if o.Spans {
		o.Polls = orElse(first.Value(csvlog.Polls), 0)
	}
	excluded, err := r.readProcesses(o, rows)
	if err != nil {
		return err
	}
	if o.Others = first.Value(csvlog.OtherProcesses); o.Spans {
		readSpan(o, rows)
	} else {
		readPoll(o, rows)
	}
	o.Watts, o.Lost = o.Power.Mean(), first.Lost
	o.InUseWatts = o.Watts * o.InUse
	o.Capacity, o.Usable, o.PowerLimit = first.Value(csvlog.GPUMemoryTotal), first.Value(csvlog.GPUMemoryUsable), first.Value(csvlog.PowerLimit)
	o.WholePeak = orElse(first.Value(csvlog.GPUMemoryPeak), first.Value(csvlog.GPUMemory))

	reasons, known := first.Throttle()
	if o.Throttle, o.Throttled = reasons&metric.ThrottleLimits, 0.01*first.Value(csvlog.ThrottledPercent); known && o.Throttled != o.Throttled {
		o.Throttled = oneIf(o.Throttle != 0)
	}
	if excluded > 0 && excluded < len(o.Processes) {
		o.Keep(func(p *Process) bool { return !p.Excluded })
	}
	if o.Metrics = append(o.Metrics[:0], metricsOf(first)...); r.perProcess {
		r.sumOverProcesses(o)
	}
	if r.throttling >= 0 {
		o.Metrics = append(o.Metrics, slices.Repeat([]float64{unknown}, max(0, r.throttling+1-len(o.Metrics)))...)
		o.Metrics[r.throttling] = 100 * o.Throttled
	}
	return nil
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func metricsOf(row *csvlog.Record) []float64 {
	return row.Values[min(len(row.Values), int(csvlog.MetricField(0))):]
}

func (r *Reader) readProcesses(o *Observation, rows []csvlog.Record) (excluded int, err error) {
	o.Processes = o.Processes[:0]
	for i := range rows {
		row, labels := &rows[i], o.Labels
		if i > 0 {
			if labels, err = r.labelsOf(row); err != nil {
				return 0, err
			}
		}
		if labels.PID == NoPID {
			continue
		}
		o.Processes = slices.Grow(o.Processes, 1)[:len(o.Processes)+1]
		p := &o.Processes[len(o.Processes)-1]
		if p.Labels, p.Polls, p.Last = labels, 1, row.Value(csvlog.ProcessMemory); o.Spans {
			p.Polls = orElse(row.Value(csvlog.ProcessPolls), o.Polls)
			p.Memory = summaryOf(p.Polls, p.Last, unknown, row.Value(csvlog.ProcessMean), row.Value(csvlog.ProcessStd), row.Value(csvlog.ProcessPeak))
		} else {
			p.Memory = stats.Constant(1, p.Last)
		}
		if r.perProcess {
			p.Metrics = slices.Clone(metricsOf(row))
		}
		if labels.Excluded {
			excluded++
		}
	}
	return excluded, nil
}

// sumOverProcesses adds up the metrics that each process has its own share of.
func (r *Reader) sumOverProcesses(o *Observation) {
	for i := range o.Metrics {
		if !r.Metrics[i].PerProcess || len(o.Processes) == 0 {
			continue
		}
		o.Metrics[i] = unknown
		for _, p := range o.Processes {
			if share := p.Metrics[i]; share == share {
				o.Metrics[i] = orElse(o.Metrics[i], 0) + share
			}
		}
	}
}

// summaryOf takes a span's cells, and makes do with the last poll where a log lacks the others.
func summaryOf(polls, last, low, mean, std, peak float64) stats.Summary {
	if mean != mean {
		return stats.Of(polls, last, last, unknown, orElse(peak, last))
	}
	return stats.Of(polls, low, mean, std, peak)
}

// readPoll reads rows that are one poll, each stamped and read by itself.
func readPoll(o *Observation, rows []csvlog.Record) {
	first := &rows[0]
	memory, power, util := first.Value(csvlog.ProcessMemory), first.Value(csvlog.Power), first.Value(csvlog.Util)
	if len(rows) > 1 {
		memory, power, util = sumOf(rows, csvlog.ProcessMemory), meanOf(rows, csvlog.Power), meanOf(rows, csvlog.Util)
	}
	hasProcess := o.PID != NoPID || memory == memory
	o.InScope, o.InUse, o.Counter = hasProcess, oneIf(hasProcess), unknown
	switch {
	case !o.HasProcesses && util != util:
		o.InUse = unknown
	case !o.HasProcesses:
		o.InUse = oneIf(util > 0)
	case !hasProcess:
		memory = 0
	}
	if o.Scope == WholeGPU {
		memory, o.InScope = first.Value(csvlog.GPUMemory), true
	}
	o.Memory, o.Power, o.Util = stats.Constant(1, memory), stats.Constant(1, power), stats.Constant(1, util)
}

// readSpan reads rows of format 1.
func readSpan(o *Observation, rows []csvlog.Record) {
	row, layout := &rows[0], rows[0].Labels.Layout
	o.Power = summaryOf(o.Polls, row.Value(csvlog.Power), row.Value(csvlog.PowerMin), row.Value(csvlog.PowerMean), row.Value(csvlog.PowerStd), row.Value(csvlog.PowerMax))
	o.Util = stats.Constant(o.Polls, orElse(row.Value(csvlog.UtilMean), row.Value(csvlog.Util)))
	if o.Counter, o.Module = row.Value(csvlog.ModuleEnergyCounter), true; o.Counter != o.Counter {
		// Logs without the module's own column have its counter in the GPU's.
		o.Counter, o.Module = row.Value(csvlog.EnergyCounter), !layout.Has(csvlog.ModuleEnergyCounter) && strings.Contains(o.Model, "GH200")
	}
	tracked := row.Value(csvlog.TrackedMean)
	hasProcess := o.PID != NoPID || tracked >= 0
	o.InScope, o.InUse = hasProcess, oneIf(hasProcess)
	switch {
	case o.Scope == WholeGPU:
		o.InScope, o.InUse = true, oneIf(hasProcess || o.Others > 0)
		o.Memory = summaryOf(o.Polls, row.Value(csvlog.GPUMemory), unknown, row.Value(csvlog.GPUMemoryMean), row.Value(csvlog.GPUMemoryStd), row.Value(csvlog.GPUMemoryPeak))
	case !hasProcess:
		o.Memory = stats.Constant(o.Polls, 0)
	case layout.Has(csvlog.TrackedMean):
		o.Memory = stats.Of(o.Polls, row.Value(csvlog.TrackedMin), tracked, row.Value(csvlog.TrackedStd), row.Value(csvlog.TrackedPeak))
	default:
		o.Memory = summaryOf(o.Polls, sumOf(rows, csvlog.ProcessMemory), unknown, unknown, unknown, row.Value(csvlog.TrackedPeak))
	}
	if !hasProcess && o.Others != o.Others && layout.Has(csvlog.OtherProcesses) {
		// The list of processes could not be read, so the GPU may not have been idle.
		if o.InUse = unknown; o.Scope != WholeGPU {
			o.Memory = stats.Summary{}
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
	var all stats.Summary
	for i := range rows {
		all.Add(rows[i].Value(f))
	}
	return all.Mean()
}
