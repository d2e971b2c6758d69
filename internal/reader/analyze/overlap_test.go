package analyze

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gputrack/internal/testlog"
)

func TestAProcessCountsWhereTheEarlierLogTrackedNone(t *testing.T) {
	request := requestFor(t, spanHeader+spans("", "", "11", 0, 60, 120, 180), spanHeader+spans("", "7", "12", 30, 60, 120), spanHeader+spans("", "7", "12", 31, 60, 120))
	request.By = ByJob
	r := mustRun(t, request)
	g, idle, busy := r.GPUs[0], r.Groups[0].Usage, r.Groups[1].Usage
	_, peak := Trace{bins: g.Bins, quantity: MemoryBins}.Peak()
	expectFigures(t, "GPU", []float64{g.Polls, g.Memory.Mean(), peak, g.Usage.Hours() * 3600, g.Usage.HoursInUse() * 3600, g.Usage.WattHours() * 3600, g.Usage.WattHoursInUse() * 3600},
		[]float64{91, 10, 10, 180, 90, 18000, 9000}, 1e-12)
	expectFigures(t, "jobs", []float64{idle.Hours() * 3600, idle.WattHours() * 3600, busy.HoursInUse() * 3600, busy.WattHours() * 3600}, []float64{90, 9000, 90, 9000}, 1e-12)
}

func TestAPeakThatOnlyTheLaterLogSawCounts(t *testing.T) {
	closer := strings.ReplaceAll(spans("", "7", "1", 10, 20), ",10,0,10,", ",10,0,70000,")
	r := mustRun(t, requestFor(t, spanHeader+spans("", "7", "1", 0, 60), spanHeader+closer))
	_, drawn := Trace{bins: r.GPUs[0].Bins, quantity: MemoryBins}.Peak()
	expectFigures(t, "peak", []float64{r.GPUs[0].Memory.Max(), r.Runs[0].Memory.Max(), drawn}, []float64{70000, 70000, 70000}, 0)
}

func TestAJobsPeakLeavesOutAnotherJobInASecondLog(t *testing.T) {
	header := strings.TrimSuffix(spanHeader, "\n") + ",process_mean_MiB,process_peak_MiB\n"
	rows := func(pid, job, sum string, seconds ...int) []string {
		text := strings.ReplaceAll(spans("", pid, job, seconds...), ",10,0,10,", ","+sum+",0,"+sum+",")
		return strings.SplitAfter(strings.ReplaceAll(text, "\n", ",10,10\n"), "\n")
	}
	own := header + strings.Join(rows("7", "11", "10", 0, 60, 120), "")
	both := header
	second := rows("8", "12", "20", 30, 60, 120)
	for i, row := range rows("7", "11", "20", 30, 60, 120) {
		both += row + second[i]
	}
	r := mustRun(t, requestFor(t, own, both, both))
	expectFigures(t, "the peaks of the GPU and the job", []float64{r.GPUs[0].Memory.Max(), r.Runs[0].Memory.Max()}, []float64{20, 10}, 0)
}

func TestSpansThatASortHasTornApartCountOnce(t *testing.T) {
	rows := strings.SplitAfter(spans("", "7", "", 0, 60, 120)+spans("", "8", "", 0, 60, 120), "\n")
	withoutStart := slices.Delete(slices.Clone(rows), 3, 4)
	for _, rows := range [][]string{rows, withoutStart, slices.Sorted(slices.Values(slices.Concat(rows, rows)))} {
		if g := mustRun(t, requestFor(t, spanHeader+strings.Join(rows, ""))).GPUs[0]; g.Polls != 121 || g.Usage.WattHours()*3600 != 12000 {
			t.Errorf("%v polls and %v J from\n%s", g.Polls, g.Usage.WattHours()*3600, strings.Join(rows, ""))
		}
	}
}

// workLog has a row a minute from a second on, of a GPU that draws 300 W. Each whole minute reports 100 more of the unit.
func workLog(second, rows int, unit string, missingRow int) string {
	state := func(_, step int) testlog.State {
		return testlog.State{
			Memory: 1000, Power: 300, Util: 90, Phase: "solve", Unrecorded: step == missingRow,
			Done: float64(100 * (second/60 + step)), Unit: unit, Age: time.Duration(second%60) * time.Second,
		}
	}
	start := march.Add(time.Duration(second) * time.Second)
	return textOf(testlog.Log{GPUs: 1, Start: start, Step: time.Minute, Steps: rows, State: state}, false)
}

func TestWorkHasItsEnergyWhicheverLogIsPrimary(t *testing.T) {
	const none = -1
	for name, logs := range map[string][]string{
		"all of it is the other's":     {workLog(0, 13, "", none), workLog(30, 11, "steps", none)},
		"the other ends within a row":  {workLog(0, 6, "", none), workLog(30, 11, "steps", none)},
		"it fills a hole in the other": {workLog(0, 13, "", 3), workLog(30, 11, "steps", none)},
		"the other fills a hole in it": {workLog(0, 11, "steps", 3), workLog(60, 11, "steps", none)},
	} {
		request := requestFor(t, logs...)
		request.By = ByPhase
		r := mustRun(t, request)
		ofRun, ofPhase := r.Runs[0].Work.Main(), r.Groups[0].Work.Main()
		got := []float64{ofRun.Done, ofRun.JoulesPerUnit(), ofPhase.JoulesPerUnit()}
		expectFigures(t, name, got, []float64{1000, 180, 180}, 1e-9)
	}
}

// smiLog has a row a minute, from one minute after base to another.
func smiLog(columns, cells string, base time.Time, from, to int) string {
	text := "timestamp, uuid, " + columns + "\n"
	for minute := from; minute < to; minute++ {
		text += base.Add(time.Duration(minute)*time.Minute).Format("2006/01/02 15:04:05.000") + ", A, " + cells + "\n"
	}
	return text
}

func TestLogsOfDifferentQuantitiesComplementEachOther(t *testing.T) {
	g := mustRun(t, requestFor(t, smiLog("memory.used", "9000", march, 0, 61), smiLog("power.draw", "300", march.Add(time.Second), 0, 61))).GPUs[0]
	expectFigures(t, "both", []float64{g.Memory.Count(), g.Memory.Max(), g.Power.Count(), g.Usage.WattHours(), g.Usage.HoursInUse()}, []float64{61, 9000, 61, 300, math.NaN()}, 1e-12)
}

func TestRepeatedHourIsKeptAcrossFiles(t *testing.T) {
	sunday := time.Date(2026, 10, 25, 2, 0, 0, 0, time.UTC)
	log := func(from, to int) string { return smiLog("power.draw", "60", sunday, from, to) }
	rowsOf := func(text string) string { _, rows, _ := strings.Cut(text, "\n"); return rows }
	for name, texts := range map[string][]string{
		"between files": {log(-30, 60), log(0, 90)}, "in the second": {log(-30, 20), log(20, 60) + rowsOf(log(0, 90))}, "at a header": {log(-30, 60) + log(0, 90)},
	} {
		r := mustRun(t, requestFor(t, texts...))
		if g := r.GPUs[0]; g.Polls != 180 || math.Round(g.Usage.WattHours()) != 178 || !strings.Contains(fmt.Sprint(r.Warnings), "clock steps back") {
			t.Errorf("%s: %v polls, %v Wh, %q", name, g.Polls, g.Usage.WattHours(), r.Warnings)
		}
	}
}

func TestTimeBetweenTwoRunsIsNotMissing(t *testing.T) {
	r, g := runGPU(t, requestFor(t, spanHeader+spans("", "7", "1", 0, 60), spanHeader+spans("", "8", "2", 9000, 9060)))
	if r.Total.Coverage() != 1 || len(g.Gaps) > 0 {
		t.Errorf("coverage %v, gaps %v", r.Total.Coverage(), g.Gaps)
	}
}

func TestNvidiaSmisLostGPUIsAFault(t *testing.T) {
	_, g := runGPU(t, requestFor(t, smiLog("power.draw", "60", march, 0, 5)+smiLog("power.draw", "[GPU is lost]", march, 5, 9)))
	if len(g.Faults) != 1 || g.Faults[0].Count != 1 || g.Faults[0].When.From != march.Add(5*time.Minute).UnixMicro() {
		t.Errorf("faults %+v", g.Faults)
	}
}
