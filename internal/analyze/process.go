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

// admitProcesses gives each new process a row, if rows are by process.
func (c *collector) admitProcesses(t *track, rows []csvlog.Record, start int64) error {
	for i := 0; c.request.By == ByProcess && i < len(rows); i++ {
		l := rows[i].Labels
		if key := (processKey{l.PID, l.Process}); l.PID != csvlog.NoPID && t.processes[key] == nil {
			t.processes[key] = &Group{PID: l.PID, Process: l.Process, User: l.User, Hours: math.NaN(), start: start, end: csvlog.NoTime}
			if err := c.countGroup(); err != nil {
				return err
			}
		}
	}
	return nil
}

// add takes a duplicate's rows only for time in which their process has not been seen.
func (table processTable) add(rows []csvlog.Record, r *reading, metrics []metric.Metric, duplicate bool) {
	for i := range rows {
		row := &rows[i]
		process := table[processKey{row.Labels.PID, row.Labels.Process}]
		if process == nil || duplicate && (r.From < process.end || r.To == process.end) {
			continue
		}
		process.end = max(process.end, r.To)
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
