package compare

import (
	"fmt"
	"slices"

	"gputrack/internal/analyze"
	"gputrack/internal/observe"
	"gputrack/internal/usage"
	"gputrack/internal/words"
)

// doubts go on from the run's name in a sentence.
func doubts(r, base Run) (all []string) {
	doubt := func(applies bool, format string, args ...any) {
		if applies {
			all = append(all, fmt.Sprintf(format, args...))
		}
	}
	gpus := UsedGPUs(r.Run)
	doubt(r.Used == 0, "used no GPU")
	doubt(r.Used > 0 && r.Wall == 0, "has no wall time")
	doubt(r.Ending.Status != 0, "failed with status %d", r.Ending.Status)
	doubt(r.Ending.How == observe.Signalled, "was cut short by %s", r.Ending.Signal)
	doubt(r.Ending.How == "" && r.TellsEnding() && !r.Orphaned, "was cut short or still runs, as a log lacks its last row")
	doubt(r.OutOfMemory != 0, "had a process killed for lack of host memory")
	doubt(slices.ContainsFunc(gpus, func(g *analyze.GPU) bool { return g.Shared }), "shared a GPU with processes that were not tracked")
	doubt(r.Overlapped, "was recorded on the same GPUs as another run at the same time")

	own, baseline := Models(gpus), Models(UsedGPUs(base.Run))
	doubt(own != nil && baseline != nil && !slices.Equal(own, baseline), "ran on %s, the baseline on %s", words.List(own), words.List(baseline))

	// Wall time leaves out gaps, so they would pass for speed.
	sum := usageOf(gpus)
	doubt(sum.Coverage() < usage.Complete, "was recorded for only %s of its time", words.Percent(sum.Coverage()))
	doubt(sum.EnergyShare() > 0 && sum.EnergyShare() < usage.Complete, "has energy for only %s of its time", words.Percent(sum.EnergyShare()))
	return all
}

// Models lists the models of some GPUs, as far as their logs name them.
func Models(gpus []*analyze.GPU) (names []string) {
	for _, g := range gpus {
		if g.Model != "" && !slices.Contains(names, g.Model) {
			names = append(names, g.Model)
		}
	}
	slices.Sort(names)
	return names
}
