package energy

import (
	"math"
	"testing"

	"gputrack/internal/stats"
)

var nan = math.NaN()

// span is of a board with a limit of 700 W that is polled once a second.
func span(seconds, watts, counter, inUse float64) Span {
	return Span{Length: int64(seconds * second), Polls: max(1, seconds), InUse: inUse, Watts: watts, InUseWatts: watts * inUse, Limit: 700, Counter: counter}
}

// minutes is a start and a minute at 100 W for each further reading.
func minutes(counters ...float64) (spans []Span) {
	for i, counter := range counters {
		spans = append(spans, span(60*float64(min(i, 1)), 100, counter, 1))
	}
	return spans
}

func measure(spans []Span) (u Usage) {
	var m Meter
	for _, s := range spans {
		m.Add(&u, &s)
	}
	m.Break()
	return u
}

func TestEnergy(t *testing.T) {
	for name, c := range map[string]struct {
		spans                        []Span
		joules, inUseJoules, refused float64
	}{
		"the counter's rise, not power":  {[]Span{span(0, 9, 500, 0), span(10, 9, 600, 0), span(10, 20, 900, 1)}, 400, 300, 0},
		"no counter":                     {[]Span{span(0, 9, nan, 0), span(10, 50, nan, 0), span(20, 100, nan, 1)}, 2500, 2000, 0},
		"a rise is shared by power":      {[]Span{span(0, 9, 0, 0), span(10, 10, nan, 0), span(10, 30, 800, 1)}, 800, 600, 0},
		"a counter that ends early":      {minutes(0, 7000, nan), 13000, 13000, 0},
		"half as much again is no fault": {minutes(0, 9000, 12000), 12000, 12000, 0},
		"a reset":                        {minutes(50000, 56000, 30, 6530), 18500, 18500, 60},
		"a reset without power":          {[]Span{span(0, nan, 5000, 1), span(10, nan, 300, 1), span(10, nan, 1000, 1)}, 1000, 1000, 0},
		"a dip":                          {minutes(5e8, 5e8+6000, 0, 5e8+18000, 5e8+24100), 24100, 24100, 120},
		"a shallow dip":                  {minutes(0, 6000, 5500, 18000), 18000, 18000, 120},
		"a jump":                         {minutes(0, 6000, 9e6, 9e6+6100), 18100, 18100, 60},
		"a jump within the limit":        {minutes(0, 36000), 6000, 6000, 60},
		"above the limit":                {[]Span{span(0, 600, 0, 1), span(60, 600, 60000, 1)}, 36000, 36000, 60},
		"standing still":                 {minutes(77, 77, 77), 12000, 12000, 120},
		"standing still and catching up": {minutes(0, 0, 12000, 18000), 18000, 18000, 120},
		"standing still without power":   {[]Span{span(0, nan, 77, 1), span(60, nan, 77, 1)}, nan, nan, 60},
		"a jump without power":           {[]Span{span(0, nan, 0, 1), span(60, nan, 9e6, 1), span(60, nan, 9e6+600, 1)}, 600, 600, 60},
	} {
		u := measure(c.spans)
		for i, pair := range [][2]float64{{u.Joules(), c.joules}, {u.WattHoursInUse() * 3600, c.inUseJoules}, {float64(u.Refused() / stats.Second), c.refused}} {
			if !(math.Abs(pair[0]-pair[1]) < 1e-6) && !(math.IsNaN(pair[0]) && math.IsNaN(pair[1])) {
				t.Errorf("%s: figure %d is %v, want %v", name, i, pair[0], pair[1])
			}
		}
	}
}

func TestAModulesCounterIsNotChargedToTheGPU(t *testing.T) {
	spans := minutes(0, 36000, 72000)
	for i := range spans {
		spans[i].Module = true
	}
	if u := measure(spans); u.Joules() != 12000 || u.ModuleWattHours() != 20 || u.CounterShare() != 0 {
		t.Errorf("the GPU has %v J and the module %v Wh", u.Joules(), u.ModuleWattHours())
	}
}

func TestNothingIsCountedAcrossABreak(t *testing.T) {
	var m Meter
	var u Usage
	for _, spans := range [][]Span{minutes(0, 6600), minutes(0, 15600)[1:]} {
		for _, s := range spans {
			m.Add(&u, &s)
		}
		m.Break()
	}
	if u.Joules() != 12600 || u.Hours()*60 != 2 {
		t.Errorf("%v J in %v hours", u.Joules(), u.Hours())
	}
}

func TestTheCounterIsBelievedInAShortSpanWhosePollsLag(t *testing.T) {
	var m Meter
	var u Usage
	m.Add(&u, &Span{Counter: 1000})
	m.Add(&u, &Span{Length: 500_000, Polls: 50, Watts: 500, Limit: 700, Counter: 1030})
	if u.Joules() != 30 {
		t.Errorf("%v J, want 30", u.Joules())
	}
}

// The second of two polls has a process, and draws three quarters of their power.
func TestEnergyInUseGoesByPowerNotByTime(t *testing.T) {
	half := Span{Length: 10 * stats.Second, Polls: 1, InUse: 0.5, Watts: 200, InUseWatts: 150, Counter: nan}
	if u := measure([]Span{half}); u.Joules() != 2000 || u.WattHoursInUse() != 1500.0/3600 {
		t.Errorf("%v J, of which %v Wh in use", u.Joules(), u.WattHoursInUse())
	}
}

// After the break, the counter rises by twice what the polls give. That is no catching up on the minute that it stood still.
func TestACounterOwesNothingAfterABreak(t *testing.T) {
	var m Meter
	var u Usage
	for _, spans := range [][]Span{minutes(0, 0), minutes(50000, 62000)} {
		for _, s := range spans {
			m.Add(&u, &s)
		}
		m.Break()
	}
	if u.Joules() != 6000+12000 || u.Refused() != stats.Minute {
		t.Errorf("%v J, with the counter refused for %v s", u.Joules(), u.Refused()/stats.Second)
	}
}

func TestWithoutPowerARiseIsSharedByTime(t *testing.T) {
	u := measure([]Span{span(0, nan, 0, 0), span(10, nan, nan, 1), span(20, nan, nan, 0.5), span(10, nan, 4000, 0)})
	expect(t, "the energy", u.Joules(), 4000)
	expect(t, "the energy in use", 3600*u.WattHoursInUse(), 2000)
}

// Five times the polls' power is too far from twelve polls, though not from six.
func TestThePollsOfAllPendingSpansJudgeARise(t *testing.T) {
	u := measure([]Span{span(0, 100, 0, 1), span(6, 100, nan, 1), span(6, 100, 6000, 1)})
	expect(t, "the energy", u.Joules(), 1200)
}

func TestACounterThatIsNoLongerReadHoldsNothingBackForGood(t *testing.T) {
	var m Meter
	var u Usage
	m.Resume(0, false)
	for range maxPending + 1 {
		m.Add(&u, new(span(1, 100, nan, 1)))
	}
	expect(t, "the energy", u.Joules(), 100*(maxPending+1))
}

func TestMetersAgreeOnlyInOneState(t *testing.T) {
	after := func(counters ...float64) *Meter {
		m := new(Meter)
		for _, s := range minutes(counters...) {
			m.Add(new(Usage), &s)
		}
		return m
	}
	for name, c := range map[string]struct {
		one, other *Meter
		next       float64
		want       bool
	}{
		"neither counts":        {after(), after(), nan, true},
		"the same reading":      {after(0, 6000), after(6000), 12000, true},
		"no reading to come":    {after(6000), after(6000), nan, false},
		"another reading":       {after(6000), after(7000), 12000, false},
		"only one counts":       {after(), after(0), 6000, false},
		"one waits":             {after(6000, nan), after(6000), 18000, false},
		"one has fallen behind": {after(6000, 6000), after(6000), 18000, false},
	} {
		if c.one.Agrees(c.other, c.next) != c.want || c.other.Agrees(c.one, c.next) != c.want {
			t.Errorf("%s: want %t", name, c.want)
		}
	}
}
