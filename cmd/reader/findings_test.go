package main

import (
	"fmt"
	"testing"
	"time"

	"gputrack/internal/csvlog"
	"gputrack/internal/testlog"
)

func TestGrowthWithoutACapacityHasNoOutlook(t *testing.T) {
	t.Chdir(t.TempDir())
	log := pythonHeader
	for minute := range 241 {
		log += pythonRow(60*minute, 7, 10000+50*minute)
	}
	saveText(t, "run.csv", log)
	inJSON(t, "run.csv").has("findings.0.kind", "memory_growth").says("The log does not give the capacity").neverSays("At that rate")
}

func TestAShortLogOfAnIdleGPUAtFullPowerIsDoubted(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, watts := range map[string]float64{"hot.csv": 600, "warm.csv": 500} {
		l := commandLog(1, 20, always(testlog.State{Memory: 1000, Power: watts}))
		l.Step = time.Second
		save(t, name, l)
	}
	const warning = "no finding is based on those readings"
	text(t, "hot.csv").says(warning)
	text(t, "warm.csv").neverSays(warning)
}

func TestRestartsAfterACrashAreCounted(t *testing.T) {
	t.Chdir(t.TempDir())
	// Twice, rank 1 leaves a minute before the others, and new workers come three minutes after it left.
	l := commandLog(3, 180, func(gpu, minute int) testlog.State {
		sinceCrash := minute % 60
		isDown := sinceCrash == 2 || sinceCrash == 3 || sinceCrash == 1 && gpu == 1
		if minute > 60 && isDown {
			return free
		}
		return working
	})
	l.Edit = func(minute int, rows *csvlog.SpanRows) {
		for i := range rows.Processes {
			rows.Processes[i].PID += 1000 * ((minute - 2) / 60)
		}
	}
	save(t, "run.csv", l)
	result := inJSON(t, "run.csv").says("on 3 GPUs were restarted 2 times. The first time, rank 1")
	result.has("findings.0.evidence.restarts", 2, "findings.0.evidence.pid", 41001, "findings.0.cost_gpu_hours", 2*3*3/60.0)
}

func TestWallTimeUpToTheTimeLimitIsNoMeasure(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "whole.csv", solver(1, 1, 10))
	l := solver(2, 1, 10)
	l.Ending = "signal:SIGTERM"
	l.Edit = func(_ int, rows *csvlog.SpanRows) { rows.JobEnd = fmt.Sprint(l.Start.Add(time.Hour).Unix()) }
	save(t, "cut.csv", l)

	text(t, "cut.csv --fail-if failed").exits(3).says("it was ended at the job's time limit")
	text(t, "whole.csv --baseline cut.csv --fail-if wall>+5%").exits(3).says("it or the baseline was ended at the job's time limit")
	text(t, "cut.csv --baseline whole.csv --fail-if throughput<-5%").exits(0)
}
