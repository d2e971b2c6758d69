package energy

import (
	"math"
	"testing"

	"gputrack/internal/stats"
)

func expect(t *testing.T, name string, got, want float64) {
	t.Helper()
	bothUnknown := math.IsNaN(got) && math.IsNaN(want)
	if !bothUnknown && !(math.Abs(got-want) < 1e-9) {
		t.Errorf("%s is %v, want %v", name, got, want)
	}
}

// mixed has six minutes at 100 W, of which three are in use, and misses two more.
// The counter gives 6,600 J for each of three minutes, stands still for one, and is not read in the last two.
func mixed() Usage {
	u := measure([]Span{
		span(0, 100, 0, 1),
		span(60, 100, nan, 1),
		span(60, 100, 13200, 1),
		span(60, 100, 19800, 1),
		span(60, 100, 19800, 0),
		span(60, 100, nan, 0),
		span(60, 100, nan, 0),
	})
	u.Miss(stats.Minute)
	u.Miss(stats.Minute)
	return u
}

func TestSharesOfAUsageAddUp(t *testing.T) {
	one := mixed()
	sum := one.Part(0.5)
	sum.Add(&one, 2)
	for times, u := range map[float64]Usage{1: one, 2.5: sum} {
		expect(t, "the hours", u.Hours(), times*0.1)
		expect(t, "the hours in use", u.HoursInUse(), times*0.05)
		expect(t, "the energy", u.WattHours(), times*10.5)
		expect(t, "the energy in use", u.WattHoursInUse(), times*5.5)
		expect(t, "the refused time", float64(u.Refused()), times*float64(stats.Minute))
		counter, integrated := u.BothMethods()
		expect(t, "the counter's energy", counter, times*5.5)
		expect(t, "the integral beside it", integrated, times*5)
		expect(t, "the coverage", u.Coverage(), 0.75)
		expect(t, "the share with energy", u.EnergyShare(), 1)
		expect(t, "the counter's share", u.CounterShare(), 0.5)
		expect(t, "the module's energy", u.ModuleWattHours(), nan)
	}
}

func TestSharesOfAModuleAddUp(t *testing.T) {
	// The module draws 1,000 W, which is more than the board's limit. The last minute has no reading.
	spans := minutes(0, nan, 120000, 180000, nan)
	for i := range spans {
		spans[i].Module = true
	}
	one := measure(spans)
	sum := one.Part(0.5)
	sum.Add(&one, 2)
	expect(t, "the module's energy", sum.ModuleWattHours(), 2.5*50)
	expect(t, "its share", sum.ModuleShare(), 0.75)
}

func TestUseIsUnknownUnlessNearlyAllTimeTellsIt(t *testing.T) {
	for seconds, want := range map[float64]float64{3: 1, 30: nan} {
		unknown := span(seconds, 100, nan, nan)
		one := measure([]Span{span(3600, 100, nan, 1), unknown, unknown})
		sum := one
		sum.Add(&one, 1)
		expect(t, "the hours in use", sum.HoursInUse(), 2*want)
		expect(t, "the energy in use", sum.WattHoursInUse(), 200*want)
	}
}

func TestOnlyIntegratedEnergyIsCorrected(t *testing.T) {
	for joules, want := range map[float64]float64{500: 2500, -500: 1500, -5000: 0} {
		u := measure([]Span{span(10, 100, nan, 1), span(10, 100, nan, 0)})
		u.Correct(joules)
		expect(t, "the energy", u.Joules(), want)
		expect(t, "the energy in use", 3600*u.WattHoursInUse(), want/2)
	}
	counted := measure(minutes(0, 6600))
	counted.Correct(500)
	expect(t, "the counter's energy", counted.Joules(), 6600)
}
