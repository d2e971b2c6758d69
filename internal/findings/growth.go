package findings

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"gputrack/internal/analyze"
	"gputrack/internal/stats"
	"gputrack/internal/words"
)

// trend is steady growth at the end of a run.
type trend struct {
	when    stats.Interval
	perHour float64 // MiB
	level   float64 // MiB at the end
}

func memoryGrowth(r *analyze.Run) []Finding {
	var growing group
	fastest, soonest := 0.0, unknown
	for _, g := range r.GPUs {
		t, ok := latestTrend(g)
		if !ok {
			continue
		}
		growing.add(g, t.when, unknown, unknown)
		fastest = max(fastest, t.perHour)
		othersMemory := 0.0
		if beyond := g.WholePeak - g.Memory.Max(); beyond > 0 {
			othersMemory = beyond
		}
		if left := max(0, g.Capacity-othersMemory-t.level) / t.perHour; left < soonest || math.IsNaN(soonest) {
			soonest = left
		}
	}
	outlook := "the log does not give the capacity"
	if soonest >= 0 {
		outlook = "at that rate, capacity is " + words.Duration(int64(soonest*float64(stats.Hour))) + " away"
	}
	return growing.finding("memory_growth", map[string]float64{"rate_MiB_per_h": fastest, "time_to_capacity_h": soonest},
		fmt.Sprintf("%s kept gaining memory, by %s%s MiB an hour; %s.", growing.who(), growing.upTo(), words.Number(fastest), outlook),
		"Look for arrays or tensors that are kept from one step to the next.")
}

// latestTrend looks at each stretch in which the GPU held memory, from the last backwards.
func latestTrend(g *analyze.GPU) (trend, bool) {
	var times, levels []float64
	for bin := range g.Bins.Len() {
		if cell, covered := g.Bins.Cell(bin, analyze.MemoryBins), g.Bins.Covered(bin); cell.Known() {
			times, levels = append(times, float64(covered.From+covered.Length()/2)), append(levels, cell.Mean())
		}
	}
	if len(levels) == 0 {
		return trend{}, false
	}
	held := growthHeldShare * stat.Quantile(0.9, stat.Empirical, slices.Sorted(slices.Values(levels)), nil)
	for end := len(levels); end > 0; {
		start := end
		for start > 0 && levels[start-1] > held {
			start--
		}
		if start < end && times[end-1]-times[start] >= float64(growthMinTime) {
			for _, tail := range growthTails {
				from, _ := slices.BinarySearch(times, times[end-1]-tail*(times[end-1]-times[start]))
				if t, ok := steadyGrowth(times[from:end], levels[from:end]); ok {
					return t, true
				}
			}
		}
		end = start - 1
	}
	return trend{}, false
}

// steadyGrowth takes each slice's median, which a spike does not move. An
// allocator's few steps leave some slices level, and a ramp flattens.
func steadyGrowth(times, levels []float64) (trend, bool) {
	if len(levels) < growthSlices {
		return trend{}, false
	}
	var hours, medians [growthSlices]float64
	for i := range growthSlices {
		edge := func(i int) int {
			at, _ := slices.BinarySearch(times, times[0]+(times[len(times)-1]+1-times[0])*float64(i)/growthSlices)
			return at
		}
		from, to := edge(i), edge(i+1)
		if from == to {
			return trend{}, false
		}
		hours[i] = (stat.Mean(times[from:to], nil) - times[0]) / float64(stats.Hour)
		medians[i] = medianOf(slices.Clone(levels[from:to]))
	}
	const last, half = growthSlices - 1, growthSlices / 2
	rise := medians[last] - medians[0]
	if rise < max(growthMinMiB, growthMinShare*medians[last]) {
		return trend{}, false
	}
	for i := range last {
		if medians[i+1]-medians[i] < growthLeastStep*rise/last {
			return trend{}, false
		}
	}
	_, early := stat.LinearRegression(hours[:half], medians[:half], nil, false)
	_, late := stat.LinearRegression(hours[half:], medians[half:], nil, false)
	start, perHour := stat.LinearRegression(hours[:], medians[:], nil, false)
	when := stats.Interval{From: int64(times[0]), To: int64(times[len(times)-1])}
	return trend{when, perHour, start + perHour*when.Hours()}, late >= growthLateSlope*early
}
