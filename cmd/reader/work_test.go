package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"gputrack/internal/testlog"
)

// solver is a job of an hour. It starts up for five minutes at 100 W, and then reports its steps at 300 W a GPU.
func solver(job, gpus int, perSecond float64) testlog.Log {
	l := commandLog(gpus, 60, func(_, minute int) testlog.State {
		s := working
		if minute <= 5 {
			s.Power = 100
		}
		if minute >= 5 {
			s.Done, s.Unit = perSecond*60*float64(minute-5), "steps"
		}
		return s
	})
	l.Job, l.Start = fmt.Sprint(job), midnight.AddDate(0, 0, job)
	return l
}

func changed(l testlog.Log, change func(minute int, s *testlog.State)) testlog.Log {
	before := l.State
	l.State = func(gpu, minute int) testlog.State {
		s := before(gpu, minute)
		change(minute, &s)
		return s
	}
	return l
}

func silent(_ int, s *testlog.State) { s.Unit = "" }

func (o outcome) hasWork(of string, done, perSecond, joules any) outcome {
	o.Helper()
	return o.has(of+".work.done", done, of+".work.per_s", perSecond, of+".work.J_per_unit", joules)
}

func TestWorkIsFromTheFirstReportToTheLast(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "run.csv", solver(0, 2, 10))
	inJSON(t, "run.csv").hasWork("runs.0", 33000, 10, 60).hasWork("runs.0.executions.0", 33000, 10, 60)
	text(t, "run.csv").says("Work: 10 steps/s and 60 J each (33000 steps in 55 min)")
	text(t, "run.csv --format csv").says(",work_unit,work_done,work_per_s,work_J_per_unit", ",steps,33000,10,60")
	text(t, "run.csv --format latex").says(`\item[Work] 10 steps/s`, "from its first report to its last")
	inJSON(t, "run.csv -e +10m30s").hasWork("runs.0", 3300, 10, 60)
	inJSON(t, "run.csv -s +10m30s").hasWork("runs.0", 29700, 10, 60)
	text(t, "run.csv -e +4m").neverSays("steps/s")
	command(t, "run.csv --plot work,overview --report run.html").exits(0).says("run.work.png")

	save(t, "none.csv", changed(solver(0, 1, 10), silent))
	inJSON(t, "none.csv").has("runs.0.work", nil)
	command(t, "none.csv --plot work").says("there is no work plot")
}

func TestCounts(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, c := range map[string]struct {
		change                  func(minute int, s *testlog.State)
		done, perSecond, joules any
	}{
		// The first report came 30 s before the end of the start-up.
		"aged": {func(_ int, s *testlog.State) { s.Age = 30 * time.Second }, 33000, 10, (30*100 + 3270*300) / 33000.0},
		"sparse": {func(minute int, s *testlog.State) {
			if minute%10 != 0 {
				s.Unit = ""
			}
		}, 30000, 10, 30},
		// The new count's first report is older than its row's span, and than the last of the old count.
		"restarted": {func(minute int, s *testlog.State) {
			if minute == 30 {
				s.Age, s.Done = 10*time.Second, s.Done-100
			} else if minute == 31 {
				s.Age, s.Done = 65*time.Second, 0
			} else if minute > 31 {
				s.Done = 600*float64(minute-31) + 650
			}
		}, 32950, 10, 30},
		"another unit": {func(minute int, s *testlog.State) {
			if minute > 50 {
				s.Unit = "tokens"
			}
		}, 27000, 10, 30},
		"gap": {func(minute int, s *testlog.State) { s.Unrecorded = minute > 20 && minute < 30 }, 33000, 10, nil},
	} {
		save(t, "run.csv", changed(solver(0, 1, 10), c.change))
		t.Run(name, func(t *testing.T) { inJSON(t, "run.csv").hasWork("runs.0", c.done, c.perSecond, c.joules) })
	}
}

func TestRanksCountOnceAndAllNodesPay(t *testing.T) {
	t.Chdir(t.TempDir())
	second := solver(1, 2, 10)
	second.Node = 1
	save(t, "a.csv", solver(1, 2, 10))
	save(t, "reports.csv", second)
	save(t, "silent.csv", changed(second, silent))
	for _, other := range []string{"reports.csv", "silent.csv"} {
		inJSON(t, "a.csv "+other).hasWork("runs.0", 33000, 10, 120)
		inJSON(t, "a.csv --by phase "+other).hasWork("groups.0", 33000, 10, 120)
	}
}

func TestEnergyOfWorkIsTheSameToItsLastDigit(t *testing.T) {
	t.Chdir(t.TempDir())
	const nodes = 12
	// Moving the powers from node to node changes the order in which they are added up.
	joules := map[any]bool{}
	for first := range nodes {
		for place := range nodes {
			node := (first + place) % nodes
			l := changed(solver(1, 1, 10), func(_ int, s *testlog.State) { s.Power += 7.37 * float64(node*node) / 3 })
			l.Node = place
			save(t, fmt.Sprintf("logs/%d.csv", place), l)
		}
		joules[inJSON(t, "logs").at("runs.0.work.J_per_unit")] = true
	}
	if len(joules) != 1 {
		t.Errorf("the joules for a step are %v", joules)
	}
}

func TestOnlyPhasesWithReportsHaveWork(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "run.csv", changed(solver(0, 1, 10), func(minute int, s *testlog.State) {
		switch s.Phase = "train"; {
		case minute <= 5:
			s.Phase = "setup"
		case minute > 30 && minute <= 40:
			s.Phase, s.Unit, s.Power = "evaluate", "", 200
		case minute > 40:
			s.Done -= 6000
		}
	}))
	inJSON(t, "run.csv --by phase").hasWork("groups.1", 27000, 10, 30).has("groups.0.work", nil, "groups.2.work", nil).
		hasWork("runs.0", 27000, 27000/3300.0, (2700*300+600*200)/27000.0)
	inJSON(t, "run.csv --phase train").hasWork("runs.0", 27000, 10, 30)
	inJSON(t, "run.csv --phase evaluate").has("runs.0.work", nil)
	text(t, "run.csv --by phase").says("train 27000 steps 10 steps/s 30 J")
}

// The rows of a second are joined for speed, unless another log is read beside them or the series is asked for.
func TestPackagingChangesNoWork(t *testing.T) {
	t.Chdir(t.TempDir())
	const seconds = 12000
	l := commandLog(1, seconds, func(_, second int) testlog.State {
		s := working
		s.Power, s.Phase = float64(200+second%97), fmt.Sprint("part", second/5000)
		if second > 100 && second%1000 < 900 {
			s.Done, s.Unit, s.Age = float64(second%7001*7+second%5), "steps", time.Duration(second%9)*time.Second/10
		}
		return s
	})
	l.Step, l.Tracker = time.Second, "0123abcd"
	lines := strings.SplitAfter(textOf(t, l), "\n")
	header, early, late := lines[0], strings.Join(lines[1:8000], ""), strings.Join(lines[8000:], "")
	saveText(t, "whole.csv", header+early+late)
	saveText(t, "early.csv", header+early)
	saveText(t, "late.csv", header+late)
	saveText(t, "joined.csv", header+late+header+early)
	saveText(t, "twice.csv", header+early+late+header+early+late)
	for _, flags := range []string{"", " -s +2h31m7s", " --phase part1"} {
		work := inJSON(t, "whole.csv"+flags).at("runs.0.work").(map[string]any)
		for _, logs := range []string{"late.csv early.csv", "joined.csv", "twice.csv", "whole.csv late.csv", "whole.csv early.csv"} {
			inJSON(t, logs+flags).hasWork("runs.0", work["done"], work["per_s"], work["J_per_unit"])
		}
	}
}

func TestRunsOfAFixedTimeAreComparedByWork(t *testing.T) {
	t.Chdir(t.TempDir())
	for job, perSecond := range []float64{9, 11, 28, 32} {
		save(t, fmt.Sprintf("study/%d.csv", job), solver(job, []int{1, 4}[job/2], perSecond))
	}
	inJSON(t, "--compare study").has("runs.2.speedup", 28/9.0, "runs.2.efficiency", 7/9.0, "runs.2.energy_ratio", 9/7.0)
	text(t, "--compare study -e +30m").says("Baseline: job 0, 9 steps/s on 1 GPU", "Ratios: based on throughput").neverSays("Starred")
	inJSON(t, "--repeats study").hasWork("configurations.1", 99000, 30, (1200/28.0+1200/32.0)/2).
		has("configurations.1.speedup", 3, "configurations.1.throughput_per_s.mean", 30)
	text(t, "--repeats study").says("throughput_steps/s", "3 times as fast")
	command(t, "--repeats study --weak --report study.html").exits(0)

	text(t, "--baseline study/1.csv study/0.csv --fail-if throughput<-5%").exits(3).says("-18.2% against the baseline's 11 steps/s")
	text(t, "--baseline study/0.csv study/1.csv --fail-if throughput<-5%").exits(0)
	text(t, "study/0.csv --fail-if throughput<36000/h").exits(3)
	text(t, "study/1.csv --fail-if throughput<10/s").exits(0)

	save(t, "tokens.csv", changed(solver(9, 1, 50), func(_ int, s *testlog.State) { s.Unit = strings.Replace(s.Unit, "steps", "tokens", 1) }))
	save(t, "none.csv", changed(solver(8, 1, 50), silent))
	for other, why := range map[string]string{"tokens.csv": "different units: steps, tokens", "none.csv": "no work is reported for job 8"} {
		inJSON(t, "--compare study/0.csv "+other).has("runs.1.speedup", 1)
		text(t, "--compare study/0.csv "+other).says(why)
		text(t, "--baseline study/0.csv --fail-if throughput<-5% "+other).exits(3).says("cannot be judged")
	}
}

func TestSpareTimeIsWorthANextRequest(t *testing.T) {
	t.Chdir(t.TempDir())
	l := solver(1, 1, 10)
	lines := strings.Split(strings.TrimSpace(textOf(t, l)), "\n")
	column := slices.Index(strings.Split(lines[0], ","), "job_end_unix_s")
	withLimit := func(limit time.Duration) outcome {
		for i := 1; i < len(lines); i++ {
			cells := strings.Split(lines[i], ",")
			cells[column] = fmt.Sprint(l.Start.Add(limit).Unix())
			lines[i] = strings.Join(cells, ",")
		}
		saveText(t, "run.csv", strings.Join(lines, "\n")+"\n")
		return text(t, "run.csv")
	}
	withLimit(8*time.Hour).says("Next time: --gpus=1 --time=1:15:00", "if the job runs nothing but this command")
	withLimit(90 * time.Minute).neverSays("Next time")
}

func TestAGPUThatOnlyEncodesIsNotUnused(t *testing.T) {
	t.Chdir(t.TempDir())
	log := "timestamp, index, utilization.gpu [%], memory.used [MiB], utilization.encoder [%]\n"
	for minute := range 10 {
		log += fmt.Sprintf("2026/04/14 08:%02d:00.000, 0, 0 %%, 300 MiB, 60 %%\n", minute)
	}
	saveText(t, "smi.csv", log)
	text(t, "smi.csv").says(" video ").neverSays("unused")
}

func TestTrackersThatCountDifferentUnitsHaveNoWork(t *testing.T) {
	t.Chdir(t.TempDir())
	second := changed(solver(1, 1, 10), func(_ int, s *testlog.State) { s.Unit = strings.Replace(s.Unit, "steps", "tokens", 1) })
	second.Node = 1
	save(t, "a.csv", solver(1, 1, 10))
	save(t, "b.csv", second)
	inJSON(t, "a.csv b.csv").has("runs.0.work", nil)
	text(t, "a.csv b.csv").says("its trackers report different totals")
}

func TestWorkOfTwoReportsAtOneTimeCounts(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "run.csv", changed(solver(0, 1, 10), func(minute int, s *testlog.State) {
		if minute == 30 {
			s.Age = time.Minute
		}
	}))
	inJSON(t, "run.csv").hasWork("runs.0", 33000, 10, 30)
	inJSON(t, "run.csv --by phase").hasWork("groups.0", 33000, 10, 30)
}

func TestAGPUThatIsIdleBetweenTheReportsAddsNoEnergy(t *testing.T) {
	t.Chdir(t.TempDir())
	// Outside a job and a command, a GPU is charged only while it has a process.
	l := solver(0, 1, 10)
	l.Job, l.Ending = testlog.NoJob, "stop"
	reports := l.State
	l.GPUs = 2
	l.State = func(gpu, minute int) testlog.State {
		if gpu == 0 {
			return reports(gpu, minute)
		}
		if minute <= 3 || minute > 50 {
			return working
		}
		return free
	}
	save(t, "run.csv", l)
	inJSON(t, "run.csv").hasWork("runs.0", 33000, 10, (55+10)*60*300/33000.0)
}

func TestTheWorkOfSeveralRunsHasNoSum(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "study/1.csv", solver(1, 1, 10))
	save(t, "study/2.csv", solver(2, 1, 20))
	save(t, "silent.csv", changed(solver(3, 2, 10), silent))
	text(t, "study silent.csv").says("Work: reported by 2 runs", "--by run gives the throughput of each")
	text(t, "study silent.csv --by run").says("33000 steps 10 steps/s 30 J", "66000 steps 20 steps/s 15 J")
	// The two samples of one GPU have their means.
	text(t, "study silent.csv --repeats").says("49500 steps 15 steps/s 22.5 J")
}
