package findings

import (
	"fmt"

	"gputrack/internal/analyze"
	"gputrack/internal/words"
)

func nearCapacity(r *analyze.Run) []Finding {
	var full group
	var peak, capacity, share float64
	var advice string
	for _, g := range r.GPUs {
		own := g.Peak()
		room := g.Capacity
		if g.Usable > 0 {
			room = g.Usable // what the driver reserves is not to be had
		}
		if !(room > 0 && own >= (1-capacityMargin)*room) {
			continue
		}
		// The bins are of the scope's memory, so they time the peak only if it was there.
		binPeak, when := g.Bins.Peak(analyze.MemoryBins)
		if !(binPeak >= own-capacityMargin*g.Capacity) {
			when, _ = extentOf(g)
		}
		full.add(g, when, unknown, unknown)
		if own/room > share {
			peak, capacity, share = own, room, own/room
			advice = "Unless the framework reserves memory in advance, a slightly larger input will not fit: use a smaller batch or more GPUs."
			if g.Shared && !(g.Memory.Max() > own/2) {
				advice = "Processes that are not tracked held most of it: ask for a GPU of your own."
			}
		}
	}
	return full.finding("near_capacity", map[string]float64{"peak_MiB": peak, "capacity_MiB": capacity, "peak_percent": 100 * share},
		fmt.Sprintf("%s peaked at %s%.1f%% of capacity: %s of %s MiB.", full.who(), full.upTo(), 100*share, words.Number(peak), words.Number(capacity)), advice)
}
