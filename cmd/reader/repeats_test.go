package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"gputrack/internal/testlog"
)

// A try is one execution of a study.
type try struct {
	job, label    string
	gpus, minutes int
	ending        string // It is exit:0 if it is empty.
}

// saveTries writes a log for each try, a day apart. They go on from the logs that are there.
func saveTries(t *testing.T, directory string, tries ...try) {
	for _, each := range tries {
		day := 0
		others, _ := os.ReadDir(".")
		for _, other := range others {
			logs, _ := os.ReadDir(other.Name())
			day += len(logs)
		}
		l := commandLog(each.gpus, each.minutes, always(working, working, working, working))
		l.Job, l.Label, l.Start = each.job, each.label, midnight.Add(time.Duration(day)*24*time.Hour)
		if each.ending != "" {
			l.Ending = each.ending
		}
		save(t, fmt.Sprintf("%s/%d.csv", directory, day), l)
	}
}

func TestRepeatsInOneJob(t *testing.T) {
	t.Chdir(t.TempDir())
	saveTries(t, "study", try{"9", "a", 1, 50, ""}, try{"9", "b", 1, 70, ""}, try{"9", "a", 1, 52, ""}, try{"9", "b", 1, 73, ""},
		try{"9", "a", 1, 49, ""}, try{"9", "b", 1, 2, "exit:1"}, try{"9", "c", 1, 50, ""}, try{"9", "c", 1, 52, ""})
	// The interval and the p-value are SciPy's.
	inJSON(t, "--repeats study").has(
		"configurations.0.n", 3, "configurations.0.baseline", true, "configurations.0.wall_p", nil,
		"configurations.0.wall_s.mean", 3020, "configurations.0.wall_s.std", 91.6515139, "configurations.0.wall_s.ci95", 227.67498202,
		"configurations.1.n", 2, "configurations.1.excluded", 1, "configurations.1.speedup", 3020.0/4290,
		"configurations.1.wall_p", 0.01165103, "configurations.1.energy_Wh.mean", 357.5, "configurations.1.node_hours.mean", 4290.0/3600)
	text(t, "--repeats study").says("3020 ± 228", "b on 1 GPU takes 42% more time (p = 0.012)",
		"c on 1 GPU takes 1.3% more time (within the noise, p = 0.6", "execution 3 of b failed with status 1")
	text(t, "--repeats study --format latex").says(`4290 $\pm$ 1144`)
	text(t, "--repeats study --format csv").says("wall_s_mean,wall_s_std,wall_s_ci95,wall_p")
	inJSON(t, "--repeats study -s +10m").has("configurations.0.wall_s.mean", 2420, "configurations.0.n", 3)
	inJSON(t, "--repeats study --baseline b").has("configurations.0.speedup", 4290.0/3020, "configurations.1.baseline", true)

	inJSON(t, "--compare study").has("runs.0.speedup", nil, "runs.1.energy_ratio", nil).says("--repeats")
	text(t, "--repeats study --baseline a --fail-if wall>+5%").exits(3).
		says("b on 1 GPU broke the budget wall>+5%: the mean wall time of 2 samples is 1 h 12 min (4290 s), +42.1% against").neverSays("c on 1 GPU broke")
	text(t, "--repeats study --baseline a --fail-if wall>+43%,wall>72m").exits(0)
	text(t, "study --baseline a --fail-if wall>+500%").exits(3).says("it is the sum of 3 executions; give --repeats")

	command(t, "--repeats study --report page.html").exits(0).says("report.compare.png")
	if page, _ := os.ReadFile("page.html"); !strings.Contains(string(page), "Welch") || !strings.Contains(string(page), "Resources") {
		t.Error("the report lacks its methods or its resources")
	}
}

func TestARequeuedJobIsOneSample(t *testing.T) {
	t.Chdir(t.TempDir())
	saveTries(t, "study", try{"1", "md", 1, 40, ""}, try{"2", "md", 2, 15, "signal:SIGTERM"}, try{"2", "md", 2, 10, ""})
	inJSON(t, "--compare study").has("runs.1.efficiency", 0.8, "runs.1.executions.0.ended.signal", "SIGTERM", "runs.1.ended.status", 0)
	inJSON(t, "--repeats study").has("configurations.1.wall_s.mean", 1500, "configurations.1.wall_s.ci95", nil)
	text(t, "study --job 2").says("2 attempts of a requeued job: 15 min on 2 GPUs (SIGTERM), 10 min on 2 GPUs (exit 0)")
}

func TestEachLabelIsACurve(t *testing.T) {
	t.Chdir(t.TempDir())
	saveTries(t, "study", try{"1", "small", 1, 20, ""}, try{"2", "small", 2, 10, ""}, try{"3", "large", 2, 80, ""},
		try{"4", "large", 4, 50, ""}, try{"5", "large", 1, 1, "exit:1"})
	inJSON(t, "--repeats study").has("configurations.2.efficiency", 1, "configurations.3.baseline", true, "configurations.4.efficiency", 0.8)
	command(t, "--repeats study").exits(0).says("small: The largest size", "large: The largest size", "report.scaling.png")
}

func TestBudgetsAgainstABaseline(t *testing.T) {
	t.Chdir(t.TempDir())
	saveTries(t, "today", try{"1", "md", 1, 11, ""}, try{"2", "fft", 1, 100, ""})
	saveTries(t, "known", try{"3", "md", 1, 9, ""}, try{"4", "md", 1, 11, ""}, try{"5", "md", 1, 1, "exit:1"}, try{"6", "fft", 1, 100, ""})
	text(t, "today --baseline known --fail-if wall>+5%").exits(3).says("its wall time is 11 min (660 s), +10.0% against the baseline's 10 min (600 s)").neverSays("reader: fft")
	text(t, "today --baseline known --fail-if wall>+10%,energy<-1%,utilization<-5%,failed").exits(0)
	inJSON(t, ". --baseline ./known").has("runs.2.job", "1", "runs.2.speedup", 10.0/11, "runs.3.speedup", 1)

	text(t, "today --baseline known/4.csv --fail-if wall>+900%").exits(3).says("the baseline failed with status 1")
	text(t, "known --baseline known --fail-if wall>+5%").exits(3).says("no run but the baseline")
	text(t, "today --baseline mb").exits(2).says(`the labels are "fft", "md"`)
	text(t, "today --fail-if wall>+5%").exits(2).says("needs --baseline", `"fft", "md"`)
	text(t, "today --baseline md --fail-if wall>5%").exits(2).says("'wall>+5%'")
}

func TestABaselineOfTheSameJobAndLabelIsARunOfItsOwn(t *testing.T) {
	t.Chdir(t.TempDir())
	saveTries(t, "logs", try{"1", "md", 1, 10, ""}, try{"1", "md", 1, 11, ""}, try{"1", "md", 1, 1, "exit:1"})
	inJSON(t, "logs/1.csv --baseline logs/0.csv").
		has("runs.0.baseline", true, "runs.1.baseline", false, "runs.1.wall_s", 660, "runs.1.speedup", 10.0/11)
	text(t, "logs/1.csv --baseline logs/0.csv --fail-if wall>+5%").exits(3).says("+10.0%", "0.csv) (base) 1 1 600").neverSays("warning")
	text(t, "logs/1.csv --baseline logs/2.csv --fail-if failed").exits(0)

	// The shell gives --baseline only the first of a pattern's files.
	for node := range 2 {
		for day, minutes := range []int{10, 12} {
			l := commandLog(1, minutes, always(working))
			l.Job, l.Node, l.Start = "1", node, midnight.AddDate(0, 0, day)
			l.Tracker = fmt.Sprint("t", day, node)
			save(t, fmt.Sprintf("nodes/%d-%d.csv", day, node), l)
		}
	}
	inJSON(t, "nodes --baseline nodes/0-0.csv").has("runs.len", 2, "runs.0.gpus_used", 2, "runs.1.gpus_used", 2, "runs.1.speedup", 10.0/12)

	// The simulator gives all its runs one job id, node and start.
	for name, minutes := range map[string]int{"old": 10, "new": 11} {
		l := commandLog(1, minutes, always(working))
		l.Job, l.Real, l.Tracker = "1001", false, name
		save(t, name+".csv", l)
	}
	text(t, "new.csv --baseline old.csv --fail-if wall>+5%").exits(3).says("+10.0%").neverSays("Starred")
}

func TestABaselineOfAnotherLabelOrSizeIsNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	saveTries(t, "logs", try{"1", "md", 1, 20, ""}, try{"2", "fft", 2, 10, ""})
	text(t, "logs/0.csv --baseline logs/1.csv --fail-if wall>+500%").exits(0).says("sets md against fft", "sets 1 GPU against 2")
	text(t, "logs --baseline fft --fail-if wall>+5%").exits(3).says("which is of fft on 2 GPUs").neverSays("same label")
	text(t, "logs --baseline logs/1.csv").neverSays("warning: the baseline")
}

func TestHoursOfFailedRuns(t *testing.T) {
	t.Chdir(t.TempDir())
	saveTries(t, "logs", try{"1", "a", 2, 30, "exit:1"}, try{"2", "a", 1, 60, ""}, try{"3", "b", 1, 120, ""})
	inJSON(t, "logs --by label").has("groups.0.failed_gpu_hours", 1, "groups.1.failed_gpu_hours", 0, "totals.failed_gpu_hours", 1)
	text(t, "logs").says("1 GPU-hours in 1 of 3 runs, 25% of all hours")
}

func TestAVerdictOnSingleSamples(t *testing.T) {
	t.Chdir(t.TempDir())
	saveTries(t, "study", try{"1", "a", 1, 50, ""}, try{"2", "b", 1, 40, ""}, try{"3", "c", 1, 50, ""})
	summary := text(t, "--repeats study")
	summary.says("b on 1 GPU takes 20% less time and 20% less energy. To tell that from noise")
	summary.says("c on 1 GPU takes the same time and the same energy.")
}

func TestATinyPValueIsGivenAsABound(t *testing.T) {
	t.Chdir(t.TempDir())
	// Welch's t is 61 with four degrees of freedom, far above the 8.6 that gives 0.001.
	for i, minutes := range []int{49, 50, 51} {
		saveTries(t, "study", try{fmt.Sprint(i + 1), "a", 1, minutes, ""}, try{fmt.Sprint(i + 4), "b", 1, minutes + 50, ""})
	}
	text(t, "--repeats study").says("takes 100% more time (p < 0.001)", "<0.001").neverSays("To tell that from noise")
}

func TestEachExecutionOfSeveralNodesHasOneWindow(t *testing.T) {
	t.Chdir(t.TempDir())
	// The second node starts four minutes after the first, and both end after 30.
	for day := range 2 {
		for node := range 2 {
			l := commandLog(1, 30-4*node, always(working))
			l.Job, l.Node = "1", node
			l.Start = midnight.AddDate(0, 0, day).Add(time.Duration(4*node) * time.Minute)
			save(t, fmt.Sprintf("study/%d-%d.csv", day, node), l)
		}
	}
	inJSON(t, "--repeats study -s +10m").has("configurations.0.n", 2, "configurations.0.gpu_hours.mean", 2*20/60.0)
	text(t, "study").says("2, taken together: 30 min on 2 GPUs (exit 0), 30 min on 2 GPUs (exit 0)")
}

func TestNodesOfAnotherExecutionDoNotMakeUpForAMissingOne(t *testing.T) {
	t.Chdir(t.TempDir())
	for day := range 2 {
		l := commandLog(1, 10, always(working))
		l.Job, l.JobNodes = "1", 2
		l.Node, l.Start = day, midnight.AddDate(0, 0, day)
		save(t, fmt.Sprintf("logs/%d.csv", day), l)
	}
	inJSON(t, "logs").has("runs.0.incomplete.0", "the logs are of 1 of the job's 2 nodes")
}

func TestManyEndingsAndLabelsAreCounted(t *testing.T) {
	t.Chdir(t.TempDir())
	for job := 1; job <= 23; job++ {
		saveTries(t, "logs", try{fmt.Sprint(job), fmt.Sprintf("l%02d", job), 1, 1, fmt.Sprint("exit:", job%8)})
	}
	text(t, "logs").says("exit status 6: 3 runs (l06, l14, l22); 2 other ways")
	text(t, "logs --baseline none").exits(2).says(`"l20", and 3 more`)
	inJSON(t, "logs --by job").has("groups.0.job", "1", "groups.22.job", "23")
}

func TestTheRecordedTimeOfManyLogsIsFromTheEarliestRow(t *testing.T) {
	t.Chdir(t.TempDir())
	for i, day := range []int{2, 0, 4, 1, 3} {
		l := commandLog(1, 10, always(working))
		l.Start = midnight.AddDate(0, 0, day)
		save(t, fmt.Sprintf("logs/%d.csv", i), l)
	}
	text(t, "logs").says("5 logs were recorded over the time interval from 2026-04-14 00:00:00", "to 2026-04-18 00:10:00")
}

func TestABudgetIsNotJudgedWithoutFigures(t *testing.T) {
	t.Chdir(t.TempDir())
	saveTries(t, "logs", try{"1", "a", 1, 10, ""}, try{"2", "b", 1, 10, "exit:1"})
	text(t, "--repeats logs --fail-if wall>1h").exits(3).says("all of its samples are left out")

	save(t, "with-host.csv", nodeLog(5, 1, testlog.Host{Memory: 1000}))
	saveTries(t, "known", try{"3", "", 1, 60, ""})
	text(t, "with-host.csv --baseline known --fail-if peak_host_memory>+5%").exits(3).says("unknown for the baseline")
}
