package findings

import (
	"fmt"

	"gputrack/internal/analyze"
)

// isUnused also looks at memory and utilisation, because a container can hide others' processes.
func isUnused(g *analyze.GPU) bool {
	util, _ := g.Bins.Peak(analyze.UtilBins)
	seenEnough := g.SeesProcesses || util >= 0
	return seenEnough && !g.EverOccupied && !(util > unusedMaxUtil) && !(g.WholePeak > unusedMaxMemory)
}

func unusedGPUs(r *analyze.Run) []Finding {
	var unused group
	for _, g := range r.GPUs {
		if extent, ok := extentOf(g); ok && extent.Length() >= unusedMinTime && isUnused(g) {
			unused.add(g, extent, g.Usage.Hours(), g.Usage.WattHours()/1000)
		}
	}
	return unused.finding("unused_gpu",
		map[string]float64{"unused_gpus": float64(len(unused.GPUs)), "recorded_gpus": float64(len(r.GPUs))},
		fmt.Sprintf("%s did no work at all.", unused.who()),
		"Request fewer GPUs, or check that each task selects its own.")
}
