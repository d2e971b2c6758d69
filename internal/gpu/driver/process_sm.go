package driver

import (
	"math"
	"slices"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gputrack/internal/gpu"
	"gputrack/internal/metric"
)

// processSMReader reads each process's SM utilisation.
type processSMReader struct {
	d      *device
	query  *query
	slot   int
	newest uint64 // the time of the latest sample, in microseconds
}

func newProcessSMReader(d *device, m metric.Metric, slot int) *processSMReader {
	return &processSMReader{d: d, slot: slot, query: d.lib.query(m.String(), string(m.Source.Call)), newest: uint64(time.Now().UnixMicro())}
}

func (p *processSMReader) read(req gpu.Request, r *gpu.Reading) {
	var samples []nvml.ProcessUtilizationSample
	if !req.Slow || !p.d.ask(p.query, func() (ret nvml.Return) {
		samples, ret = p.d.part.GetProcessUtilization(p.newest)
		if ret == nvml.ERROR_NOT_FOUND || ret == nvml.ERROR_INSUFFICIENT_SIZE && len(samples) == 0 {
			samples, ret = nil, nvml.SUCCESS
		}
		return ret
	}) {
		return
	}
	samples = slices.DeleteFunc(samples, func(s nvml.ProcessUtilizationSample) bool { return s.Pid == 0 || s.TimeStamp <= p.newest })

	// The driver leaves idle processes out. Absence means 0 only if nothing else
	// explains it: no sample yet on a busy GPU, or PIDs of another namespace.
	absenceIsIdle := len(samples) > 0 || r.UtilPercent == 0
	for _, s := range samples {
		p.newest = max(p.newest, min(s.TimeStamp, uint64(time.Now().UnixMicro())))
		if !slices.ContainsFunc(r.Processes, func(p gpu.Process) bool { return p.PID == int(s.Pid) }) {
			absenceIsIdle = false
		}
	}
	for i := range r.Processes {
		r.SetProcessMetric(i, p.slot, meanSM(samples, r.Processes[i].PID, absenceIsIdle))
	}
}

func meanSM(samples []nvml.ProcessUtilizationSample, pid int, absenceIsIdle bool) float64 {
	var sum, count float64
	for _, s := range samples {
		switch {
		case int(s.Pid) != pid:
		case s.SmUtil > 100:
			absenceIsIdle = false
		default:
			sum += float64(s.SmUtil)
			count++
		}
	}
	switch {
	case count > 0:
		return sum / count
	case absenceIsIdle:
		return 0
	}
	return math.NaN()
}
