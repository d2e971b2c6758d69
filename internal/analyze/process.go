package analyze

import (
	"math"

	"gputrack/internal/csvlog"
	"gputrack/internal/metric"
	"gputrack/internal/stats"
)

// processKey has the name, so that a PID which another program reuses gets a row of its own.
type processKey struct {
	pid  int
	name string
}

// processTable is the processes of one GPU. Power is the whole GPU's, so they have none.
type processTable map[processKey]*Group

// admit reports whether the row's process is a new one.
func (table *processTable) admit(l *csvlog.Labels, start int64) bool {
	key := processKey{l.PID, l.Process}
	if l.PID == csvlog.NoPID || (*table)[key] != nil {
		return false
	}
	if *table == nil {
		*table = processTable{}
	}
	(*table)[key] = &Group{PID: l.PID, Process: l.Process, User: l.User, Hours: math.NaN(), start: start}
	return true
}

func (table processTable) add(rows []csvlog.Record, r *reading, metrics []metric.Metric) {
	for i := range rows {
		row := &rows[i]
		process := table[processKey{row.Labels.PID, row.Labels.Process}]
		if process == nil {
			continue
		}
		polls, memory := 1.0, single(row.Value(csvlog.ProcessMemory))
		if row.Labels.Layout.Spans {
			// r.polls is less than the row's where an earlier log has covered part of the span.
			polls = math.Round(orElse(row.Value(csvlog.ProcessPolls), row.Value(csvlog.Polls)) * r.polls / row.Value(csvlog.Polls))
			memory = levelOf(memory.mean, math.NaN(), row.Value(csvlog.ProcessMean), row.Value(csvlog.ProcessStd), row.Value(csvlog.ProcessPeak))
			process.Hours = orElse(process.Hours, 0) + r.Hours()*polls/row.Value(csvlog.Polls)
		}
		process.Polls += polls
		process.Memory.Merge(memory.summary(polls))
		for m := range metrics {
			if value := row.Value(csvlog.MetricField(m)); metrics[m].PerProcess {
				process.metricSlot(m).Merge(stats.Summarized(polls, value, 0, value))
			}
		}
	}
}
