package findings

import "gputrack/internal/stats"

// Every threshold stands here. docs/findings.md explains them to users.
const (
	// unused_gpu
	unusedMinTime   = stats.Minute
	unusedMaxUtil   = 1.0   // percent; an idle GPU can show a stray 1
	unusedMaxMemory = 700.0 // MiB; old drivers count their own reserve as used

	// idle: a stretch must last idleShare of the GPU's record, within these bounds.
	idleShare         = 0.02
	idleMinTime       = 10 * stats.Minute
	idleAlwaysTime    = stats.Hour
	rhythmRepeats     = 3 // so many pauses of like length are checkpoints
	rhythmLengthRatio = 2.0
	rhythmMaxShare    = 0.4 // unless the GPU pauses for more of its time than this

	// straggler
	stragglerMinPeers   = 3
	stragglerMinTime    = 10 * stats.Minute
	stragglerSlices     = 32
	stragglerMinSlices  = 8
	stragglerPersistent = 0.8  // the share of working slices in which it must stand out
	stragglerWorkUtil   = 20.0 // percent; the peers' median in a working slice
	stragglerUtilPoints = 15.0
	stragglerPowerShare = 0.2
	stragglerSpreads    = 5.0 // times the peers' median distance from their median

	// throttled
	throttledShare    = 0.1
	throttledMinPolls = 10
	throttledMinTime  = stats.Minute

	// memory_growth
	growthMinTime   = 30 * stats.Minute
	growthSlices    = 8
	growthMinMiB    = 100.0
	growthMinShare  = 0.02 // of the memory in use
	growthLeastStep = 0.3  // of the mean step, from each slice to the next
	growthLateSlope = 0.6  // of the earlier half's, so that it is not levelling off
	growthHeldShare = 0.15 // of the usual level; below it, the job is not running

	// near_capacity
	capacityMargin = 0.05

	// gap
	gapMinTime = 30 * stats.Second
)

// growthTails are the last parts of a run in which growth is looked for; its start is a ramp.
var growthTails = []float64{0.75, 0.4}
