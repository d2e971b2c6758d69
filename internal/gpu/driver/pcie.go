package driver

import (
	"math"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gputrack/internal/gpu"
	"gputrack/internal/metric"
)

// pcieReader reads PCIe throughput, for which the driver blocks 20 ms a
// direction. One poll starts the calls and a later one picks up their results.
type pcieReader struct {
	d          *device
	directions []pcieDirection
	results    chan []pcieResult
	running    bool
	probed     bool
}

type pcieDirection struct {
	query   *query
	counter nvml.PcieUtilCounter
	slot    int
}

type pcieResult struct {
	kilobytes uint32
	ret       nvml.Return
}

// pcieProbePatience lets the very first poll find out whether the calls work.
const pcieProbePatience = time.Second

func newPCIeReader(d *device) *pcieReader {
	return &pcieReader{d: d, results: make(chan []pcieResult, 1)}
}

func (p *pcieReader) add(m metric.Metric, slot int) {
	p.directions = append(p.directions, pcieDirection{p.d.lib.query(m.String(), string(m.Source.Call)), nvml.PcieUtilCounter(m.Source.ID), slot})
}

func (p *pcieReader) read(req gpu.Request, r *gpu.Reading) {
	if len(p.results) > 0 {
		p.take(<-p.results, r)
	}
	if !req.Slow || p.running || p.d.lost != nvml.SUCCESS {
		return
	}
	p.start()
	if !p.probed {
		p.probed = true
		select {
		case results := <-p.results:
			p.take(results, r)
		case <-time.After(pcieProbePatience):
		}
	}
}

func (p *pcieReader) start() {
	p.running = true
	board, wanted := p.d.board, make([]bool, len(p.directions))
	for i, direction := range p.directions {
		wanted[i] = direction.query.lacks == "" && !direction.query.off
	}
	go func() {
		results := make([]pcieResult, len(wanted))
		for i := range results {
			if wanted[i] {
				results[i].kilobytes, results[i].ret = board.GetPcieThroughput(p.directions[i].counter)
			}
		}
		p.results <- results
	}()
}

func (p *pcieReader) take(results []pcieResult, r *gpu.Reading) {
	p.running = false
	for i, result := range results {
		if p.d.ask(p.directions[i].query, func() nvml.Return { return plausible(result.ret, result.kilobytes != math.MaxUint32) }) {
			r.Metrics[p.directions[i].slot] = float64(result.kilobytes)
		}
	}
}
