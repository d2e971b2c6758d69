package analyze

import (
	"fmt"
	"strings"
	"testing"

	"gputrack/internal/csvlog"
	"gputrack/internal/reader/window"
	"gputrack/internal/stats"
)

func TestWhichLogsAreOneRun(t *testing.T) {
	rows := strings.SplitAfter(spans("", "7", "", 0, 60, 120, 180, 240, 300), "\n")
	part := func(from, to int) string { return spanHeader + strings.Join(rows[from:to], "") }
	smi := func(from, to int) string { return smiLog("power.draw", "60", march, from, to) }
	_, smiRows, _ := strings.Cut(smi(0, 31), "\n")
	for name, c := range map[string]struct {
		texts         []string
		runs, minutes float64
	}{
		"a rotated file is missing":      {[]string{part(0, 2), part(4, 6)}, 1, 3},
		"head and tail overlap":          {[]string{part(0, 4), part(2, 6)}, 1, 5},
		"two trackers start at once":     {[]string{part(0, 6), strings.ReplaceAll(part(0, 6), ",A,", ",B,")}, 2, 10},
		"another tool, on the beat":      {[]string{smi(0, 31), smi(31, 61)}, 2, 60},
		"another tool, after a pause":    {[]string{smi(0, 31), smi(33, 64)}, 2, 60},
		"a copy joined without a header": {[]string{smi(0, 31) + smiRows}, 1, 30},
	} {
		for i := range c.texts {
			if head, rest, _ := strings.Cut(c.texts[i], "\n"); head+"\n" == spanHeader {
				c.texts[i] = "host," + head + "\nn," + strings.ReplaceAll(strings.TrimSuffix(rest, "\n"), "\n", "\nn,") + "\n"
			}
		}
		r := mustRun(t, requestFor(t, c.texts...))
		expectFigures(t, name, []float64{float64(len(r.Runs)), r.Total.Hours() * 60}, []float64{c.runs, c.minutes}, 1e-12)
	}
}

func TestFilesInTwoDirectoriesAreNoRotation(t *testing.T) {
	request := requestFor(t, smiLog("power.draw", "60", march, 0, 31))
	request.Files = append(request.Files, requestFor(t, smiLog("power.draw", "60", march, 31, 42)).Files...)
	if r := mustRun(t, request); len(r.Runs) != 2 || r.Runs[1].Wall != 10*stats.Minute {
		t.Errorf("%d runs in %v hours", len(r.Runs), r.Total.Hours())
	}
}

func TestAJobInANodesLogWasNotKilledNorItsGPUUnused(t *testing.T) {
	idle := strings.SplitAfter(spans("", "", "", 120, 180, 600), "\n")
	request := requestFor(t, spanHeader+spans("", "7", "11", 0, 60, 120)+idle[1]+idle[2])
	request.RunGPUs = true
	r := mustRun(t, request)
	if job, between := r.Runs[0], r.Runs[1]; job.Wall != 2*stats.Minute || job.Unfinished() || job.TellsEnding() || !between.Unfinished() || !between.GPUs[0].EverOccupied {
		t.Errorf("the job: %+v\nafter it: %+v", job.Outcome, between.Outcome)
	}
}

func TestWorkOutsideTheWindowIsWork(t *testing.T) {
	idle := strings.SplitAfter(spans("", "", "", 120, 180, 600), "\n")
	for pid, want := range map[string]bool{"7": true, "": false} {
		request := requestFor(t, spanHeader+spans("", pid, "", 0, 60, 120)+idle[1]+idle[2])
		request.Window, _ = window.Parse("+3m", "")
		if _, g := runGPU(t, request); g.EverOccupied != want {
			t.Errorf("with PID %q, EverOccupied is %v", pid, g.EverOccupied)
		}
	}
}

func TestAnIdleInstanceOfAUsedBoardIsAmongTheUsedGPUs(t *testing.T) {
	otherBoard := strings.ReplaceAll(spans("MIG-c", "", "1", 0, 60), ",A,", ",B,")
	request := requestFor(t, spanHeader+spans("MIG-a", "7", "1", 0, 60), spanHeader+spans("MIG-b", "", "1", 90, 150), spanHeader+otherBoard)
	request.RunGPUs = true
	var used []string
	for _, g := range mustRun(t, request).Runs[0].UsedGPUs() {
		used = append(used, g.ID)
	}
	if fmt.Sprint(used) != "[MIG-a MIG-b]" {
		t.Errorf("the used GPUs are %v", used)
	}
}

func TestTimeInWhichALostGPUGaveNoAnswerIsMissing(t *testing.T) {
	lost := fmt.Sprintf("%s,%d,0,0,A,,,,,,,,,,1,gpu_lost|stop\n", atMinute(10).Format(csvlog.TimeLayout), atMinute(10).Unix())
	g := mustRun(t, requestFor(t, spanHeader+spans("", "7", "1", 0, 60, 120)+lost)).GPUs[0]
	expectFigures(t, "coverage and joules", []float64{g.Usage.Coverage(), g.Usage.WattHours() * 3600}, []float64{0.2, 12000}, 1e-12)
}

func TestHundredsOfLogsSideBySide(t *testing.T) {
	const logs = 100
	var texts []string
	for log := range logs {
		var seconds []int
		for minute := range 300 {
			seconds = append(seconds, log+60*minute)
		}
		// A file with a second run is spooled.
		texts = append(texts, spanHeader+spans("", "7", "1", seconds...))
		if log%2 == 0 {
			texts[log] += spans("", "7", fmt.Sprint(log+2), 90000+60*log, 90060+60*log)
		}
	}
	r := mustRun(t, requestFor(t, texts...))
	expectFigures(t, "all", []float64{float64(len(r.Runs)), r.Total.Hours() * 3600}, []float64{1 + logs/2, 299*60 + logs - 1 + logs/2*60}, 1e-12)
}
