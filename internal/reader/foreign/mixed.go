package foreign

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gputrack/internal/csvlog"
	"gputrack/internal/stats"
)

// mixCheck is a csvlog.Stage that refuses a log in which the rows of several GPUs would
// pass for one GPU's. It looks at the rows without a UUID. Four things give such a log away.
//
// A GPU's first times come in bunches, as from two nodes or from GPUs without ids:
//
//	10:00:00.00 10:00:00.35   10:01:00.00 10:01:00.35   10:02:00.00 10:02:00.35
//
// Or their steps are uneven and come again with each round, as from nodes that began at different times:
//
//	10:00:00 10:00:01 10:00:05   10:00:10 10:00:11 10:00:15
//
// Or they are about evenly spaced, but their power or memory is two series that take turns:
//
//	100 W   300 W   102 W   297 W   99 W   301 W
//
// Or a second file was joined to the first, and covers the same time. Two nodes that do the same work have
// nearly the same readings, so only exactly the same ones show two loggers, whose time the timeline counts once.
type mixCheck struct {
	csvlog.Stage
	outcome   *csvlog.Outcome
	trustsIDs bool               // The user has said that each id is one GPU.
	polls     map[gpuName][]poll // These are of the first rows, before any joined file.

	byProcess bool // The latest row is a process's.
	turns     int  // So often have tables of GPUs and of processes taken turns.

	rows             int
	began, keptUntil int64 // These are the times of the first and the last of polls.
	headerAt, clock  int64 // These are the times at the latest header and in the latest row.
	isDisordered     bool

	joinedAt  int   // The first joined file begins in this line,
	firstEnds int64 // and the file before it ends at this time.
	overlaps  bool  // A joined file has a GPU at a time that the first has too,
	differs   bool  // and its readings are not known to be the same.
}

type gpuName struct{ host, id, model, source string }

type poll struct {
	time            int64
	reading, memory float64 // Without a power, the memory is the reading.
}

// checkedRows is how many of a log's first rows are remembered.
const checkedRows = 2048

func (m *mixCheck) Take(records []csvlog.Record) error {
	for i := range records {
		r, l := &records[i], records[i].Labels
		if m.byProcess != l.Layout.Processes {
			m.byProcess = l.Layout.Processes
			m.turns++
		}
		isExempt := m.byProcess || isOurs(l.Layout)
		if isExempt && l.Layout == records[len(records)-1].Labels.Layout {
			break // All further rows are of the same table.
		}
		if !isExempt && !l.HasUUID && r.Time != csvlog.NoTime {
			m.add(r)
		}
	}
	return m.Stage.Take(records)
}

func (m *mixCheck) add(r *csvlog.Record) {
	if m.rows == 0 {
		m.began, m.clock = r.Time, r.Time
	}
	if r.Time < m.clock-stats.Second {
		m.stepBack(r)
	}
	if r.AfterHeader {
		m.headerAt = r.Time
	}
	m.clock = r.Time
	m.rows++
	isKept := m.joinedAt == 0 && m.rows <= checkedRows
	if !isKept && (m.joinedAt == 0 || r.Time > m.firstEnds) {
		return
	}
	name := gpuName{host: r.Labels.Host, id: r.Labels.GPU, model: r.Labels.Model, source: r.Labels.Layout.Source}
	now := poll{time: r.Time, reading: r.Value(csvlog.Power), memory: r.Value(csvlog.GPUMemory)}
	if math.IsNaN(now.reading) {
		now.reading, now.memory = now.memory, math.NaN()
	}
	earlier := m.polls[name]
	if isKept {
		m.polls[name] = append(earlier, now)
		m.keptUntil = max(m.keptUntil, now.time)
		return
	}
	if len(earlier) == 0 || now.time < earlier[0].time {
		return
	}
	i, _ := slices.BinarySearchFunc(earlier, poll{time: now.time, memory: math.NaN()}, byTime)
	hasEnded := i == len(earlier) && m.keptUntil >= m.firstEnds
	if hasEnded {
		return // This GPU's rows ended a little before its file did.
	}
	isSame := func(p poll) bool { return p.reading == now.reading && cmp.Compare(p.memory, now.memory) == 0 }
	m.overlaps = true
	m.differs = m.differs || i == len(earlier) || !slices.ContainsFunc(earlier[max(0, i-1):i+1], isSame)
}

// byTime puts the polls of one time in a fixed order, since two nodes that stamp the same second write in either.
func byTime(a, b poll) int {
	return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.memory, b.memory), cmp.Compare(a.reading, b.reading))
}

// stepBack tells a joined file from rows out of order, and from a clock that was set back.
func (m *mixCheck) stepBack(r *csvlog.Record) {
	// A loop writes a header before each round, and that begins no file.
	hasOwnHeader := r.AfterHeader && m.clock-m.headerAt > 2*stats.Second
	// Files without a header show only by beginning together. A step of an hour is daylight saving.
	beginsTogether := csvlog.Distance(r.Time, m.began) <= min(stats.Minute, (m.clock-m.began)/4)
	isDaylightSaving := csvlog.Distance(m.clock-r.Time, stats.Hour) <= 2*stats.Minute
	if !hasOwnHeader && (!beginsTogether || isDaylightSaving || m.isDisordered || m.rows < 6) {
		m.isDisordered = true
		return
	}
	r.AfterHeader = true
	if m.joinedAt == 0 {
		m.joinedAt, m.firstEnds = r.Line, m.clock
	}
}

func (m *mixCheck) Flush() error {
	gpus, hasIDs := 0, false
	for name, polls := range m.polls {
		gpus += gpusBehind(polls, name)
		hasIDs = hasIDs || name.id != ""
	}
	switch {
	case m.trustsIDs:
	case m.turns > 3:
		return errors.New("has a query of GPUs and a query of processes in turn; put each in a file of its own, " +
			`as awk '/^[a-z]/ { f = /pid/ ? "apps.csv" : "gpus.csv" } { print > f }' LOG does`)
	case gpus > len(m.polls) && hasIDs:
		return errors.New("has the same GPU more than once in each round, or with readings that alternate, " + severalWriters)
	case gpus > len(m.polls):
		return fmt.Errorf("does not say which GPU a row is about, and its times come in rounds of %d, or its readings alternate; give "+
			"--gpus-per-round %[1]d if so many GPUs take turns, or --gpus-per-round 1 if all rows are one GPU's", gpus)
	case m.differs:
		return fmt.Errorf("goes back in time at line %d, as when two nodes' or two loggers' files are joined; "+
			"give each node's file separately, or --gpus-per-round 1 if the loggers watched the same GPUs", m.joinedAt)
	case m.overlaps:
		m.outcome.Warnings = append(m.outcome.Warnings, fmt.Sprintf("repeats its times and readings from line %d on, "+
			"as from two loggers, so that time counts once; if they watched two nodes, give each file separately", m.joinedAt))
	}
	return m.Stage.Flush()
}

// gpusBehind returns the number of GPUs that seem to share one name.
func gpusBehind(polls []poll, name gpuName) int {
	const mostGPUs, mostSlowWriters = 64, 4
	slices.SortFunc(polls, byTime)
	var times []int64
	for i, p := range polls {
		// Two nodes share a whole second by chance, but not a fraction of one and the reading too.
		repeats := i > 0 && p.time == polls[i-1].time && p.reading == polls[i-1].reading
		isCopy := repeats && name.id != "" && stats.IsPrecise(p.time)
		if !isCopy {
			times = append(times, p.time)
		}
	}
	tick := stats.Tick(times)
	size := stats.BunchSize(times, mostGPUs, func(size int, pause, longest int64) bool {
		// GPUs without ids may share any tick. With an id, only a shared second is a sign of two nodes:
		// a fast logger shares finer ticks, and a spreadsheet leaves whole minutes.
		mayShareTick := name.id == "" || tick == stats.Second
		standsApart := pause > longest*5/4+tick || mayShareTick && pause > 3*longest
		// Many polls that are seconds apart are one of several equal runs of the logger.
		return standsApart && (longest < stats.Second || size <= mostSlowWriters)
	})
	if size > 1 || readingsAlternate(polls) {
		return max(size, 2)
	}
	return stats.Writers(times, mostGPUs)
}

// readingsAlternate reports whether the readings are two series. One GPU whose program swings in step with
// the polls looks the same, but is far rarer, and taking two nodes for it would halve the energy.
func readingsAlternate(polls []poll) bool {
	// Noise can hide two levels that are close, but it does not go up and down in turn for so long.
	const longZigzag = 40
	direction := func(i int) float64 {
		step := polls[i+1].reading - polls[i].reading
		return step / math.Abs(step) // No change has no direction, and gives NaN.
	}
	inReading := stats.Alternates(len(polls), func(i int) float64 { return polls[i].reading })
	inMemory := stats.Alternates(len(polls), func(i int) float64 { return polls[i].memory })
	return inReading || inMemory || len(polls) >= longZigzag && stats.Alternates(len(polls)-1, direction)
}
