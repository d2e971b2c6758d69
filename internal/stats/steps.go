package stats

import (
	"math"
	"slices"
)

// This file finds the rhythm in a series of polls.

// IsPrecise reports whether a time has digits that two different polls hardly share.
func IsPrecise(at int64) bool { return at%Second != 0 }

func distance(a, b int64) int64 { return max(a-b, b-a) }

// StepsAround returns the shorter of the steps before and after times[start:end], and the longest within.
// A step back counts by its size.
func StepsAround(times []int64, start, end int) (pause, longest int64) {
	pause = math.MaxInt64
	for i := max(1, start); i <= min(end, len(times)-1); i++ {
		step := distance(times[i], times[i-1])
		if i == start || i == end {
			pause = min(pause, step)
		} else {
			longest = max(longest, step)
		}
	}
	return pause, longest
}

// Tick is how uncertain a step between these times is, as far as their digits show. The clock of Windows ticks in 16 ms.
func Tick(times []int64) int64 {
	tick := Minute
	for _, t := range times {
		if IsPrecise(t) {
			return Second / 50
		}
		if t%Minute != 0 {
			tick = Second
		}
	}
	return tick
}

// BunchSize returns the least size of bunches that hold most of the times, or 1. The steps
// that isBunch judges are those of StepsAround.
func BunchSize(times []int64, most int, isBunch func(size int, pause, longest int64) bool) int {
	const leastBunches = 3
	for size := 2; size <= min(most, len(times)/leastBunches); size++ {
		bunched := 0
		for start := 0; start+size <= len(times); start++ {
			if pause, longest := StepsAround(times, start, start+size); isBunch(size, pause, longest) {
				bunched += size
			}
		}
		if bunched >= max(leastBunches*size, len(times)*3/4) {
			return size
		}
	}
	return 1
}

// Writers returns how many loggers of one pace have written the sorted times, as far as their steps show.
//
// One logger's steps are alike. Those of several are uneven, and come again with each round.
// Three loggers that poll every 10 s might give the steps 1 4 5 1 4 5. A single long step among
// equal ones, as in 5 5 5 600, is the pause between two runs of one logger.
func Writers(times []int64, most int) int {
	const leastSteps = 30
	if len(times) <= leastSteps {
		return 1
	}
	steps := make([]int64, len(times)-1)
	for i := range steps {
		steps[i] = times[i+1] - times[i]
	}
	tick := Tick(times)
	size := roundSize(steps, most, tick)
	unevenSteps := 0
	for round := range slices.Chunk(steps, size) {
		if isUneven(round, tick) {
			unevenSteps += len(round)
		}
	}
	if unevenSteps > len(steps)*2/3 {
		return size
	}
	return 1
}

// isUneven reports whether the steps of one round cannot be those of one logger.
func isUneven(round []int64, tick int64) bool {
	if len(round) < 2 {
		return false
	}
	sorted := slices.Sorted(slices.Values(round))
	shortest, nextToLongest, longest := sorted[0], sorted[len(sorted)-2], sorted[len(sorted)-1]
	// A logger that is fast enough to have two polls in a second leaves no second out.
	sharesAndSkips := tick == Second && shortest == 0 && longest > tick
	return sharesAndSkips || nextToLongest-shortest > max(tick, nextToLongest/4)
}

// roundSize returns the number of steps in a round, or 1 if the steps do not repeat.
// They repeat if each is far more like the one a round earlier than like the one before it.
func roundSize(steps []int64, most int, tick int64) int {
	const leastRounds = 5
	// One gap in the log must not outweigh all other steps.
	median := slices.Sorted(slices.Values(steps))[len(steps)/2]
	mostChange := 4*median + 4*tick
	meanChange := func(lag int) float64 {
		var sum int64
		for i := lag; i < len(steps); i++ {
			sum += min(distance(steps[i], steps[i-lag]), mostChange)
		}
		return float64(sum) / float64(len(steps)-lag)
	}
	betweenNeighbours := meanChange(1)
	for size := 2; size <= min(most, len(steps)/leastRounds); size++ {
		if 3*meanChange(size) < betweenNeighbours {
			return size
		}
	}
	return 1
}

// Alternates reports whether n values are two series that take turns, such as 100 300 102 305 99 301.
// Nearly every value is then far closer to the one two places back than to the one before it.
// Too few values show nothing, and nor do unknown ones.
func Alternates(n int, value func(i int) float64) bool {
	const leastValues = 10
	turns := 0
	for i := 2; i < n; i++ {
		if 4*math.Abs(value(i)-value(i-2)) < math.Abs(value(i)-value(i-1)) {
			turns++
		}
	}
	return n >= leastValues && 10*turns >= 9*(n-2)
}
