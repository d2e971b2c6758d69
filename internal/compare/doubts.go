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

// coarse is the share of its wall time that a run may lose to rows that the window's edges cut.
const coarse = 0.02

// Coarse reports whether the run's rows are too long for the window.
func (r Run) Coarse() bool { return float64(r.LostAtEdges) > coarse*float64(r.Wall) }

// windowDoubts are no fault of the run, and so have no say in the choice of the baseline.
func windowDoubts(r Run) []string {
	switch {
	case r.CutUnfairly:
		return []string{"was cut at a clock time or to a fixed length"}
	case r.Coarse():
		return []string{fmt.Sprintf("lost %s of the window, as a row that its edge cuts is left out whole", words.Duration(r.LostAtEdges))}
	}
	return nil
}

// Spoiled reports whether the window has left the runs with different parts of their work.
func (s *Study) Spoiled() bool {
	return len(s.Runs) > 1 && slices.ContainsFunc(s.Runs, func(r Run) bool { return r.CutUnfairly })
}

// plausible is the efficiency up to which caches and noise explain a gain.
const plausible = 1.25

// TooGood returns the first size whose efficiency is far above 100%.
func (s *Study) TooGood() (Size, bool) {
	for _, size := range s.Sizes() {
		if size.GPUs > s.Runs[0].Used && size.Efficiency > plausible {
			return size, true
		}
	}
	return Size{}, false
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
