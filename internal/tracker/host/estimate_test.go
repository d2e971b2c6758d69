package host

import (
	"math"
	"testing"

	"gputrack/internal/tracker/proc"
)

// surveyed returns a process that began at tick 10 and was surveyed at tick 100. With a parent it is a fork.
func surveyed(parent *process, anon, shared float64) *process {
	p := &process{size: size{anon: anon}}
	p.sharing = sharing{anon: shared, parent: parent, survey: &survey{at: 100}}
	p.Stat.Starttime = 10
	if parent != nil {
		p.Stat.Flags = 0x40
	}
	return p
}

func TestPagesOfForksCountOnce(t *testing.T) {
	for name, c := range map[string]struct {
		parentShares float64
		change       func(fork *process)
		want         float64
	}{
		"they share all of the parent's": {200, func(*process) {}, 200 + 4*10},
		"the parent has overwritten 50":  {150, func(*process) {}, 200 + 4*10 + 50},
		"each shares 50 with its forks":  {150, func(p *process) { p.sharing.survey.hadForks = true }, 200 + 4*10 + 4*50},
		"they came after its survey":     {0, func(p *process) { p.Stat.Starttime = 100 }, 200 + 4*10},
		"they have had no survey":        {0, func(p *process) { p.sharing.survey = nil }, 200 + 4*10},
		"the parent is no worker":        {0, func(p *process) { p.sharing.parent = nil }, 200 + 4*10 + 200},
	} {
		workers := []*process{surveyed(nil, 200, c.parentShares)}
		for range 4 {
			fork := surveyed(workers[0], 210, 200)
			c.change(fork)
			workers = append(workers, fork)
		}
		if got := anonPages(workers); got != c.want {
			t.Errorf("%s: %v pages, want %v", name, got, c.want)
		}
	}
}

func TestSampledPagesOfShmemCountOnce(t *testing.T) {
	// Its two samples stood for 32 pages at the survey.
	mapper := func(pagesNow float64, first, second uint64) *process {
		samples := []sample{{id: first, pages: 16}, {id: second, pages: 16}}
		return &process{size: size{shmem: pagesNow}, sharing: sharing{survey: &survey{shmem: 32, shmemSamples: samples}}}
	}
	for name, c := range map[string]struct {
		second *process
		want   float64
	}{
		"the same segment":       {mapper(32, 1, 2), 32},
		"half of it":             {mapper(32, 2, 3), 48},
		"another":                {mapper(32, 3, 4), 64},
		"another that shrank":    {mapper(16, 3, 4), 48},
		"another that grew":      {mapper(40, 3, 4), 64},
		"a large one, unsampled": {&process{size: size{shmem: 100}}, 100},
	} {
		if got := shmemPages([]*process{mapper(32, 1, 2), c.second}); got != c.want {
			t.Errorf("%s: %v pages, want %v", name, got, c.want)
		}
	}
}

func TestDoubtGrowsWithWhatHasChangedSinceTheSurvey(t *testing.T) {
	const minute = 60 * proc.TicksPerSecond
	for name, c := range map[string]struct {
		change func(fork *process)
		age    uint64
		want   float64
	}{
		"nothing":                {func(*process) {}, minute, 0},
		"it has no survey":       {func(p *process) { p.sharing.survey = nil }, 0, 200},
		"it has another parent":  {func(p *process) { p.Stat.PPID = 1 }, 0, 200},
		"it has forked":          {func(p *process) { p.sharing.forks.latestStart = 100 }, 0, 200},
		"it has copied pages":    {func(p *process) { p.Stat.MinFlt += 30 }, 0, 30},
		"its parent has":         {func(p *process) { p.sharing.parent.Stat.MinFlt += 30 }, 0, 30},
		"it has many faults":     {func(p *process) { p.Stat.MinFlt += 9000 }, 0, 200},
		"the survey is also old": {func(p *process) { p.Stat.MinFlt += 30 }, minute, 30 + 20},
	} {
		parent := surveyed(nil, 200, 200)
		fork := surveyed(parent, 210, 200)
		fork.sharing.survey.activity = activityOf(fork)
		fork.sharing.survey.parentActivity = activityOf(parent)
		c.change(fork)
		if got := fork.doubtfulPages(0, 100+c.age); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%s: %v pages are in doubt, want %v", name, got, c.want)
		}
	}
}

// Its page table may be locked for good, and the tracker would hang on it.
func TestNoSurveyOfAProcessInUninterruptibleSleep(t *testing.T) {
	stuck := new(process)
	stuck.Stat.State = "D"
	e := estimator{credit: maxCredit}
	if e.surveyDoubtful([]doubt{{stuck, 1e6}}, 1e6, 0) {
		t.Error("it was surveyed")
	}
}

func TestCreditForSurveysComesWithLooksAndTime(t *testing.T) {
	e := estimator{credit: -1000, creditedAt: 500}
	tried := e.surveyDoubtful([]doubt{{new(process), 1e6}}, 1e6, 500+10*proc.TicksPerSecond)
	if want := -1000.0 + creditPerLook + 10*creditPerSecond; tried || e.credit != want {
		t.Errorf("the credit is %v, want %v; a survey was tried: %v", e.credit, want, tried)
	}
}

func TestWrittenBytesAreTheLargerOfTheTwoCounts(t *testing.T) {
	n := newFakeNode(t, "")
	n.add(fakeProcess{pid: 60, parent: 1})
	m := n.monitor(60)
	m.Read()
	n.write("proc/60/io", "rchar: 1\nwchar: 700\nread_bytes: 0\nwrite_bytes: 100\n")
	n.want("through calls", m.Read().WrittenBytes, 700)
	n.write("proc/60/io", "rchar: 1\nwchar: 710\nread_bytes: 0\nwrite_bytes: 600\n")
	n.want("through a mapping", m.Read().WrittenBytes, 500)
}

func TestAllThatIsUnavailableIsListed(t *testing.T) {
	var r Reading
	for _, what := range []string{"", "bytes", "", "memory"} {
		r.lacks(what)
	}
	if r.Unavailable != "bytes; memory" {
		t.Errorf("the list is %q", r.Unavailable)
	}
}
