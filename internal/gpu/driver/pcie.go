package driver

import (
	"math"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gputrack/internal/gpu"
	"gputrack/internal/metric"
)

// addPCIeReader reads the throughput in one direction, for which the driver blocks 20 ms.
func (d *device) addPCIeReader(m metric.Metric, slot int) {
	q := d.query(m.String(), string(m.Source.Call))
	d.addSideReader(func(req gpu.Request) sideCalls {
		if !req.Slow || !d.mayAsk(q) {
			return nil
		}
		board := d.board
		return func() func(*gpu.Reading) {
			kilobytes, ret := board.GetPcieThroughput(nvml.PcieUtilCounter(m.Source.ID))
			return func(r *gpu.Reading) {
				if d.ask(q, always(plausible(ret, kilobytes != math.MaxUint32))) {
					r.Metrics[slot] = float64(kilobytes)
				}
			}
		}
	}, q).slow = true
}
