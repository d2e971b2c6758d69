package analyze

import (
	"math/bits"
	"slices"
	"sync"

	"gputrack/internal/stats"
)

// This file keeps the memory of bins in bounds.

// binLimitFor gives strips about a bin to a pixel, and a heat map's many GPUs fewer.
func binLimitFor(gpus int) int {
	const strips, allBins = 32, 1 << 18
	if gpus <= strips {
		return 2048
	}
	return max(16, min(512, allBins>>bits.Len(uint(gpus-1))))
}

// binLimit is 0 without plots.
func (a *aggregator) binLimit() int {
	if !a.request.Plots {
		return 0
	}
	return binLimitFor(max(len(a.devices), a.runs.plan.Devices))
}

// A run's bins are as fine whatever is read beside it, and show its last hours by the minute.
const recentTime = 3 * stats.Hour

// binPool reuses bins, of which a year of jobs would else leave gigabytes to collect.
type binPool struct {
	sync.Pool
	quantities, limit int
	recent            int64
}

var (
	gpuBins     = &binPool{quantities: coreBins, limit: 448, recent: recentTime}
	nodeBins    = &binPool{quantities: hostQuantities, limit: 512, recent: recentTime}
	processBins = &binPool{quantities: 1, limit: 256, recent: recentTime}
	// To keep the last hours of traces sharper than the rest would double their cost.
	traceBins = &binPool{quantities: 1, limit: 256}
)

func (p *binPool) get() *stats.Bins {
	if b, ok := p.Get().(*stats.Bins); ok {
		return b
	}
	return stats.NewBins(p.quantities, p.limit, p.recent)
}

func (p *binPool) put(b **stats.Bins) {
	(*b).Reset()
	p.Put(*b)
	*b = nil
}

// A wide run keeps the bins of hundreds of GPUs until its last log has been read.
const wideLogs, wideGPUs = 32, 256

// packBins saves most of that memory. It is called when a subtotal is closed.
func (t *runTable) packBins(s *subtotal) {
	if s.gpu == nil || !t.wide[s.runID] {
		return
	}
	all := []*stats.Bins{s.gpu.Bins}
	if !s.isOfRun() {
		all = append(slices.Clone(s.device.MetricBins), s.device.Bins)
	}
	for _, trace := range s.gpu.traces {
		all = append(all, trace.bins)
	}
	for _, p := range s.gpu.Processes {
		all = append(all, p.Bins)
	}
	if s.node != nil {
		all = append(all, s.node.Bins)
	}
	for _, bins := range all {
		bins.Pack()
	}
}
