package observe

import (
	"math"
	"slices"

	"gputrack/internal/csvlog"
	"gputrack/internal/stats"
)

// addDetails adds a poll's or a span's limits and metrics, and the memory of each of its processes.
func (r *Reader) addDetails(s *subject, lines []csvlog.Record, polls, throttled float64) {
	first, o := &lines[0], s.accumulator.Observation
	stats.UpdateMax(&o.Capacity, first.Value(csvlog.GPUMemoryTotal))
	stats.UpdateMax(&o.Usable, first.Value(csvlog.GPUMemoryUsable))
	stats.UpdateMax(&o.PowerLimit, first.Value(csvlog.PowerLimit))
	stats.UpdateMax(&o.WholePeak, orElse(first.Value(csvlog.GPUMemoryPeak), first.Value(csvlog.GPUMemory)))
	stats.UpdateMax(&o.Others, first.Value(csvlog.OtherProcesses))

	values := metricsOf(first)
	if r.hasProcessMetrics {
		values = r.sumOverProcesses(s, lines)
	}
	o.addMetrics(values, polls)
	if r.temperature >= 0 && r.temperature < len(o.Metrics) {
		o.Metrics[r.temperature].RaiseMax(first.Value(csvlog.TemperatureMax))
	}
	if r.throttling >= 0 {
		o.makeRoomForMetrics(r.throttling + 1)
		o.Metrics[r.throttling].AddTimes(polls, 100*throttled)
	}
	if len(o.Processes) > 0 && !r.hasSoleProcess(o) {
		r.addProcesses(o, lines, polls)
	}
}

// hasSoleProcess reports whether an observation has one process, whose figures are simply the observation's.
func (r *Reader) hasSoleProcess(o *Observation) bool {
	return len(o.Processes) == 1 && !r.LastPolls && !r.hasProcessMetrics
}

func metricsOf(line *csvlog.Record) []float64 {
	return line.Values[min(len(line.Values), int(csvlog.MetricField(0))):]
}

// makeRoomForMetrics gives the observation at least count metrics, of which the new ones are unknown.
func (o *Observation) makeRoomForMetrics(count int) {
	if missing := count - len(o.Metrics); missing > 0 {
		o.Metrics = append(o.Metrics, make([]stats.Summary, missing)...)
	}
}

func (o *Observation) addMetrics(values []float64, polls float64) {
	known := len(values)
	for known > 0 && math.IsNaN(values[known-1]) {
		known--
	}
	o.makeRoomForMetrics(known)
	stats.AddToEach(o.Metrics, polls, values[:known])
}

// sumOverProcesses returns a row's metrics. One that each process has its own share of is
// the sum of the known shares of the processes that were selected.
func (r *Reader) sumOverProcesses(s *subject, lines []csvlog.Record) []float64 {
	values := slices.Clone(metricsOf(&lines[0]))
	for i := range values {
		if s.Excluded && r.Metrics[i].PerProcess {
			values[i] = unknown
		}
	}
	for line := 1; line < len(lines); line++ {
		for i, share := range metricsOf(&lines[line]) {
			if r.Metrics[i].PerProcess && !math.IsNaN(share) && !r.further[line-1].Excluded {
				values[i] = orElse(values[i], 0) + share
			}
		}
	}
	return values
}

func (r *Reader) addProcesses(o *Observation, lines []csvlog.Record, rowPolls float64) {
	for i := range o.Processes {
		p, line := &o.Processes[i], &lines[i]
		polls := orElse(line.Value(csvlog.ProcessPolls), rowPolls)
		memory := levelOf(line, noField, csvlog.ProcessMean, csvlog.ProcessStd, csvlog.ProcessPeak, csvlog.ProcessMemory)
		memory.addTo(&p.Memory, polls)
		p.Polls += polls
		p.Last = line.Value(csvlog.ProcessMemory)
		if r.hasProcessMetrics {
			p.Metrics = slices.Clone(metricsOf(line))
		}
	}
}
