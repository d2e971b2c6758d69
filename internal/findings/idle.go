package findings

import (
	"fmt"
	"slices"

	"gputrack/internal/analyze"
	"gputrack/internal/stats"
	"gputrack/internal/words"
)

// The kinds of idle stretch, by where in the record they lie.
const (
	idleThroughout = "all the time"
	idleStart      = "at the start"
	idleStall      = "in mid-run"
	idleTail       = "at the end"
)

var idleAdvice = map[string]string{
	idleThroughout: "Check that the program computes on the GPU and does not only hold it.",
	idleStart:      "Move set-up and data loading to a job without GPUs.",
	idleStall:      "Look in the job's output for a wait on input, the network or another rank at that time.",
	idleTail:       "End the job when the work ends; a tracker that wraps the command stops with it.",
}

func idleStretches(r *analyze.Run) (all []Finding) {
	var places groups
	longest := map[string]int64{}
	for _, g := range r.GPUs {
		extent, ok := extentOf(g)
		if !ok || isUnused(g) {
			continue
		}
		least := min(max(int64(idleShare*float64(extent.Length())), idleMinTime), idleAlwaysTime)
		for _, p := range g.Pauses {
			place := placeOf(p.Interval, extent)
			if p.Length() < least || place != idleThroughout && isRhythm(p, g, extent) {
				continue
			}
			places.get(place).add(g, p.Interval, p.Hours(), p.Joules/3.6e6)
			longest[place] = max(longest[place], p.Length())
		}
	}
	for _, place := range places.keys {
		g, length := places.get(place), words.Duration(longest[place])
		if g.cases > len(g.GPUs) {
			length += " at a time"
		}
		all = append(all, g.finding("idle",
			map[string]float64{"longest_h": float64(longest[place]) / float64(stats.Hour), "stretches": float64(g.cases)},
			fmt.Sprintf("%s stood idle %s, for %s%s.", g.who(), place, g.upTo(), length), idleAdvice[place])...)
	}
	return all
}

func placeOf(pause, extent stats.Interval) string {
	// A last row may catch a moment's work, such as writing the results.
	margin := pause.Length() / 10
	switch start, end := pause.From <= extent.From+margin, pause.To >= extent.To-margin; {
	case pause.From <= extent.From && pause.To >= extent.To:
		return idleThroughout
	case end && (!start || pause.To >= extent.To):
		return idleTail
	case start:
		return idleStart
	}
	return idleStall
}

// isRhythm reports whether a pause is one of several alike, as checkpoints are.
func isRhythm(pause analyze.Pause, g *analyze.GPU, extent stats.Interval) bool {
	alike := slices.DeleteFunc(slices.Clone(g.Pauses), func(other analyze.Pause) bool {
		ratio := float64(other.Length()) / float64(pause.Length())
		return ratio > rhythmLengthRatio || ratio < 1/rhythmLengthRatio || placeOf(other.Interval, extent) != idleStall
	})
	return len(alike) >= rhythmRepeats && float64(g.Paused) <= rhythmMaxShare*float64(extent.Length())
}
