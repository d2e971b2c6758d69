package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"gputrack/internal/csvlog"
	"gputrack/internal/testlog"
)

const pythonHeader = "time_stamp,gpu_uuid,pid,used_gpu_memory_MiB,used_power_W,GPU_Util_%,sw_power_cap,hw_slowdown\n"

// pythonRow is a process on GPU-a, which draws 300 W.
func pythonRow(second, pid, mib int) string {
	at := midnight.Add(time.Duration(second) * time.Second)
	return fmt.Sprintf("%s,GPU-a,%d,%d,300,90,OFF,OFF\n", at.Format(csvlog.TimeLayout), pid, mib)
}

// The log is long enough for its polls to be joined.
func TestASecondProcessThatIsReplacedKeepsItsOwnMemory(t *testing.T) {
	t.Chdir(t.TempDir())
	var log strings.Builder
	log.WriteString(pythonHeader)
	for second := range 12000 {
		log.WriteString(pythonRow(second, 1, 1000))
		if second < 11003 {
			log.WriteString(pythonRow(second, 2, 200))
		} else {
			log.WriteString(pythonRow(second, 3, 50))
		}
	}
	saveText(t, "run.csv", log.String())

	result := inJSON(t, "run.csv --by process")
	result.has("gpus.0.memory_MiB.mean", 1000+(11003*200+997*50)/12000.0)
	result.has("groups.1.pid", 2, "groups.1.polls", 11003, "groups.1.memory_MiB.mean", 200)
	result.has("groups.2.pid", 3, "groups.2.polls", 997, "groups.2.memory_MiB.max", 50)
}

func TestHundredsOfShortProcessesAllCount(t *testing.T) {
	t.Chdir(t.TempDir())
	log := pythonHeader
	for second := range 600 {
		log += pythonRow(second, 100+second, 10+second)
	}
	saveText(t, "run.csv", log)
	inJSON(t, "run.csv").has("gpus.0.memory_MiB.max", 609, "gpus.0.memory_MiB.mean", 309.5, "gpus.0.polls", 600)
	inJSON(t, "run.csv --by process").has("groups.len", 600, "groups.0.memory_MiB.max", 10)
}

func TestPollsThatShareATimeAllCount(t *testing.T) {
	t.Chdir(t.TempDir())
	// A spreadsheet has cut the times to the minute.
	log := "timestamp, uuid, power.draw [W], temperature.gpu\n"
	for minute := range 11 {
		log += fmt.Sprintf("2026/04/14 08:%02d, GPU-a, 100, 40\n", minute)
		log += fmt.Sprintf("2026/04/14 08:%02d, GPU-a, 140, 60\n", minute)
	}
	saveText(t, "smi.csv", log)
	result := inJSON(t, "smi.csv --plot temp")
	result.has("gpus.0.polls", 22, "gpus.0.power_W.mean", 120, "totals.energy_Wh", 20)
	result.has("gpus.0.metrics.temperature_C.mean", 50, "gpus.0.metrics.temperature_C.max", 60)
}

func TestUnevenPollsWeighFurtherMetricsToo(t *testing.T) {
	t.Chdir(t.TempDir())
	log := "timestamp, index, power.draw [W], temperature.gpu\n"
	for _, second := range slices.Concat(every(1, 0, 200), every(4, 204, 1000)) {
		readings := "100, 40"
		if second <= 200 {
			readings = "600, 80"
		}
		at := midnight.Add(time.Duration(second) * time.Second)
		log += at.Format("2006/01/02 15:04:05.000") + ", 0, " + readings + "\n"
	}
	saveText(t, "smi.csv", log)
	const degrees = (200*80 + 4*60 + 796*40) / 1000.0
	inJSON(t, "smi.csv --plot temp").has("gpus.0.metrics.temperature_C.mean", degrees, "gpus.0.metrics.temperature_C.max", 80)
	text(t, "smi.csv --format markdown").says("Polls at uneven steps are weighed by time")
}

func TestUnevenPollsOfAProcessAreWeighedByTime(t *testing.T) {
	t.Chdir(t.TempDir())
	log := pythonHeader
	for _, second := range every(1, 0, 200) {
		log += pythonRow(second, 7, 6000)
	}
	for _, second := range every(4, 204, 1000) {
		log += strings.Replace(pythonRow(second, 7, 1000), ",300,", ",100,", 1)
	}
	saveText(t, "run.csv", log)
	const watts = (200*300 + 4*200 + 796*100) / 1000.0
	const mib = (200*6000 + 4*3500 + 796*1000) / 1000.0
	inJSON(t, "run.csv").has("gpus.0.power_W.mean", watts, "gpus.0.memory_MiB.mean", mib)
}

func TestASpanWithImpossiblePower(t *testing.T) {
	t.Chdir(t.TempDir())
	const header = "unix_time_s,span_s,polls,gpu_uuid,pid,power_mean_W,power_std_W,power_max_W,power_limit_W\n"
	for name, c := range map[string]struct {
		row       string
		mean, std any
	}{
		"in its only poll":    {"36,1,A,7,3700,,3700,700", nil, nil},
		"in all of its polls": {"36,36,A,7,3700,0,3700,700", nil, nil},
		// So small a deviation cannot be that of polls with one of 3700 W among them.
		"in a sample of the driver": {"36,36,A,7,200,5,3700,700", 200, 5},
		// The other polls read 90, 100 and 110 W.
		"in one of four polls": {"36,4,A,7,1000,1800.018518423,3700,700", 100, 10},
	} {
		saveText(t, "span.csv", header+"1776124836,"+c.row+"\n")
		t.Run(name, func(t *testing.T) {
			inJSON(t, "span.csv").has("gpus.0.power_W.mean", c.mean, "gpus.0.power_W.std", c.std).says("3700 W in line 2")
		})
	}
}

func TestTimeThatTheClockRepeatsCountsTwice(t *testing.T) {
	t.Chdir(t.TempDir())
	l := solver(1, 2, 10)
	l.Tracker = "0123abcd"
	l.Edit = func(minute int, rows *csvlog.SpanRows) {
		if minute <= 30 {
			return
		}
		rows.End = rows.End.Add(-20 * time.Minute)
		rows.Work.At = rows.End
		if minute == 31 {
			rows.Length, rows.Polls = 0, 1
			rows.Events = []string{csvlog.EventClockStep}
		}
	}
	save(t, "run.csv", l)

	// The minute in which the clock was set back belongs to no span, and its work to no count.
	result := inJSON(t, "run.csv")
	result.has("runs.0.wall_s", 59*60, "runs.0.sum_power_W", 2*(5*100+54*300)/59.0)
	result.has("runs.0.work.done", 54*600, "runs.0.work.per_s", 10)
}

func TestGPUsWhoseUUIDsBeginAlikeAreNamedInFull(t *testing.T) {
	t.Chdir(t.TempDir())
	log := pythonHeader
	for _, uuid := range []string{"GPU-1710cf53-aaaa", "GPU-1710cf53-bbbb", "GPU-2820d064-cccc"} {
		log += strings.Replace(pythonRow(0, 7, 1000), "GPU-a", uuid, 1)
	}
	saveText(t, "run.csv", log)
	text(t, "run.csv").says("GPU-1710cf53-aaaa", "GPU-1710cf53-bbbb")
}

func TestLogsThatNameNoGPUSayWhatIsAssumed(t *testing.T) {
	t.Chdir(t.TempDir())
	saveText(t, "power.csv", "timestamp, power.draw [W]\n2026/04/14 08:00:00.000, 100 W\n2026/04/14 08:00:36.000, 100 W\n")
	inJSON(t, "power.csv").has("totals.energy_Wh", 1, "gpus.0.gpu", nil).says("all rows are taken as one GPU's")
	text(t, "power.csv --gpus-per-round 3").exits(1).says("no whole round of 3 GPUs")

	// One PID twice at one time is a process on two GPUs.
	saveText(t, "apps.csv", "timestamp, pid, used_gpu_memory [MiB]\n"+
		"2026/04/14 08:00:00.000, 7, 100 MiB\n2026/04/14 08:00:00.000, 7, 200 MiB\n"+
		"2026/04/14 08:00:10.000, 7, 100 MiB\n2026/04/14 08:00:10.000, 7, 400 MiB\n")
	inJSON(t, "apps.csv").has("gpus.0.memory_MiB.max", 500, "gpus.0.memory_MiB.mean", 400).says("memory is summed over all GPUs")
	text(t, "apps.csv --gpus-per-round 2").exits(1).says("leave out --gpus-per-round")
}

func TestALogWithoutTimesHasNoHours(t *testing.T) {
	t.Chdir(t.TempDir())
	saveText(t, "apps.csv", "gpu_uuid, pid, used_gpu_memory [MiB]\n"+
		"GPU-a, 7, 100 MiB\nGPU-a, 8, 200 MiB\nGPU-a, 7, 100 MiB\nGPU-a, 8, 400 MiB\n")
	result := inJSON(t, "apps.csv").says("begins a new poll whenever a PID comes again")
	result.has("gpus.0.polls", 2, "gpus.0.memory_MiB.max", 500, "gpus.0.memory_MiB.mean", 400)
	result.has("totals.gpu_hours", nil, "runs.0.wall_s", nil, "start", nil)
	inJSON(t, "apps.csv --by day").has("groups.len", 1, "groups.0.gpu_hours", nil, "groups.0.memory_MiB.max", 500)
}

func TestBadLinesPastTheFirstFewAreCounted(t *testing.T) {
	t.Chdir(t.TempDir())
	log := pythonHeader
	for second := range 30 {
		log += pythonRow(2*second, 7, 1000)
		log += strings.Replace(pythonRow(2*second+1, 7, 1000), ",300,", ",3x0,", 1)
	}
	saveText(t, "run.csv", log)
	inJSON(t, "run.csv").has("gpus.0.polls", 30).says("30 bad lines in all")
}

func TestAGPUOfOtherPeopleHasNoPlot(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "run.csv", commandLog(1, 10, always(colleagues)))
	command(t, "run.csv --plot pow").says("only other people's processes ran on the GPUs")

	save(t, "beside.csv", commandLog(2, 10, always(working, testlog.State{Others: 1, Power: 600})))
	text(t, "beside.csv --format markdown").says("only other people's processes is left out")
}

func TestProcessesInPollsThatShareATime(t *testing.T) {
	t.Chdir(t.TempDir())
	log := pythonHeader
	for minute := range 11 {
		log += pythonRow(60*minute, 7, 1000)
		log += pythonRow(60*minute, 7, 3000)
	}
	saveText(t, "run.csv", log)
	result := inJSON(t, "run.csv --by process")
	result.has("gpus.0.memory_MiB.max", 3000, "gpus.0.memory_MiB.mean", 2000, "totals.energy_Wh", 50)
	result.has("groups.0.polls", 22, "groups.0.memory_MiB.mean", 2000, "groups.0.energy_Wh", 50)
}

func TestAnIdlePollThatSharesItsTimeDoesNotLowerTheMemory(t *testing.T) {
	t.Chdir(t.TempDir())
	log := pythonHeader
	for minute := range 11 {
		log += strings.Replace(pythonRow(60*minute, 7, 1000), ",7,1000,300,90,", ",,,300,0,", 1)
		log += pythonRow(60*minute, 7, 1000)
	}
	saveText(t, "run.csv", log)
	inJSON(t, "run.csv").has("gpus.0.polls", 11, "gpus.0.memory_MiB.mean", 1000, "gpus.0.utilization_percent.mean", 90)
}

func TestCoverageIsNotRoundedUpToAll(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "run.csv", changed(commandLog(1, 4000, always(working)), func(minute int, s *testlog.State) {
		s.Unrecorded = minute == 2000
	}))
	text(t, "run.csv").says("covering over 99.9% of the time")
}
