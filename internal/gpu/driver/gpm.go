package driver

import (
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gputrack/internal/gpu"
	"gputrack/internal/metric"
)

// gpmReader reads all GPM metrics, each as its mean between two snapshots.
type gpmReader struct {
	d       *device
	query   *query // of the snapshots
	metrics []gpmMetric

	// The side calls' while they are out.
	samples [2]nvml.GpmSample // the older and the newer
	newerAt time.Time         // zero before the first snapshot
	request nvml.GpmMetricsGetType
}

type gpmMetric struct {
	query *query
	id    uint32
	slot  int
	unit  string
}

func newGPMReader(d *device) *gpmReader {
	symbols := []string{string(metric.GPM), "nvmlGpmQueryDeviceSupport", "nvmlGpmSampleAlloc", "nvmlGpmSampleGet"}
	if d.info.MIGUUID != "" {
		symbols = append(symbols, "nvmlGpmMigSampleGet", "nvmlDeviceGetGpuInstanceId")
	}
	g := &gpmReader{d: d, query: d.query("", symbols...)}
	g.query.what = nil
	d.addSideReader(g.due, g.query)
	return g
}

func (g *gpmReader) add(m metric.Metric, slot int) {
	g.query.what = append(g.query.what, m.String())
	g.metrics = append(g.metrics, gpmMetric{&query{what: []string{m.String()}}, m.Source.ID, slot, m.Unit})
}

func (g *gpmReader) due(req gpu.Request) sideCalls {
	if !req.Slow || time.Since(g.newerAt) < minRateTime || !g.d.mayAsk(g.query) {
		return nil
	}
	board, part, turnstile := g.d.board, g.d.part, &g.d.lib.turnstile
	return func() func(*gpu.Reading) {
		ret := nvml.SUCCESS
		// The first poll takes two snapshots, since only a result shows which metrics work.
		if g.newerAt.IsZero() {
			if turnstile.pass(func() { ret = g.prepare(board, part) }); ret == nvml.SUCCESS {
				time.Sleep(minRateTime)
			}
		}
		if ret == nvml.SUCCESS {
			turnstile.pass(func() { ret = recovering(func() nvml.Return { return g.advance(board, part) }) })
		}
		return func(r *gpu.Reading) {
			if g.d.ask(g.query, always(ret)) {
				g.take(r)
			}
		}
	}
}

func (g *gpmReader) take(r *gpu.Reading) {
	for i, m := range g.metrics {
		result := &g.request.Metrics[i]
		// NaN comes with SUCCESS, and fails these comparisons.
		possible := result.Value >= 0 && result.Value <= metric.Ceiling(m.unit)
		if g.d.ask(m.query, always(plausible(nvml.Return(result.NvmlReturn), possible))) {
			r.Metrics[m.slot] = result.Value
		}
	}
}

func (g *gpmReader) prepare(board, part nvml.Device) nvml.Return {
	support, ret := board.GpmQueryDeviceSupport()
	switch {
	case ret == nvml.ERROR_NOT_SUPPORTED, ret == nvml.SUCCESS && support.IsSupportedDevice == 0:
		return noGPM
	case ret != nvml.SUCCESS:
		return ret
	}
	for i := range g.samples {
		if g.samples[i] == nil {
			sample, ret := g.d.lib.GpmSampleAlloc()
			if ret != nvml.SUCCESS {
				return ret
			}
			g.samples[i] = sample
		}
	}
	return g.snapshot(board, part)
}

// snapshot replaces the older of the two samples, which makes it the newer.
func (g *gpmReader) snapshot(board, part nvml.Device) nvml.Return {
	ret := nvml.SUCCESS
	if g.d.info.MIGUUID == "" {
		ret = g.samples[0].Get(board)
	} else {
		var instance int
		if instance, ret = part.GetGpuInstanceId(); ret == nvml.SUCCESS {
			ret = g.samples[0].MigGet(board, instance)
		}
	}
	if ret == nvml.SUCCESS {
		g.samples[0], g.samples[1], g.newerAt = g.samples[1], g.samples[0], time.Now()
	}
	return ret
}

func (g *gpmReader) advance(board, part nvml.Device) nvml.Return {
	if ret := g.snapshot(board, part); ret != nvml.SUCCESS {
		return ret
	}
	g.request.NumMetrics, g.request.Sample1, g.request.Sample2 = uint32(len(g.metrics)), g.samples[0], g.samples[1]
	for i, m := range g.metrics {
		g.request.Metrics[i] = nvml.GpmMetric{MetricId: m.id}
	}
	return g.d.lib.GpmMetricsGet(&g.request)
}
