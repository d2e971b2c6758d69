package main

import (
	"strings"
	"testing"
)

const tableInAJobsOutput = `starting
Mon Apr 13 23:50:00 2026
| NVIDIA-SMI 535.54.03    Driver Version: 535.54.03    CUDA Version: 12.2     |
|   0  NVIDIA A30          On   | 00000000:01:00.0 Off |                    0 |
| N/A   50C    P0   100W / 165W |   4010MiB / 24576MiB |     90%      Default |
+-----------------------------------------------------------------------------+
epoch 1
`

func TestADirectoryIsReadForTheTrackersLogs(t *testing.T) {
	t.Chdir(t.TempDir())
	measured := commandLog(1, 60, always(working))
	save(t, "job/deep/down/nvml.csv", measured)
	simulated := measured
	simulated.Real = false
	simulated.Node = 1
	save(t, "job/demo.csv", simulated)
	saveText(t, "job/smi.csv", smiLog(every(60, 600, 4000), steadily(300)))
	saveText(t, "job/train.log", tableInAJobsOutput)
	saveText(t, "job/ranks.txt", "index, memory.used [MiB]\n0, 5 MiB\n")
	saveText(t, "job/results.txt", "PK\x03\x04")

	inJSON(t, "job").has("totals.energy_Wh", 300, "gpus.len", 1, "simulated", false, "runs.0.incomplete.len", 0).
		says("demo.csv is left out", "smi.csv is left out", "train.log is left out", "ranks.txt is left out", "results.txt")
	inJSON(t, "job job/smi.csv job/demo.csv").has("gpus.len", 3)

	saveText(t, "job/next-day.csv", smiLog(every(60, 86400, 90000), steadily(100)))
	inJSON(t, "job").has("totals.energy_Wh", 400)

	// Without a real log of the tracker, there is nothing to prefer.
	save(t, "demo/a.csv", simulated)
	saveText(t, "demo/smi.csv", smiLog(every(60, 0, 3600), steadily(300)))
	inJSON(t, "demo").has("gpus.len", 2)
}

func TestThePythonTrackersLogsAreTheTrackersToo(t *testing.T) {
	t.Chdir(t.TempDir())
	var log strings.Builder
	measured := commandLog(1, 60, always(working))
	if err := measured.WritePython(&log); err != nil {
		t.Fatal(err)
	}
	saveText(t, "job/nvml.csv", log.String())
	saveText(t, "job/smi.csv", smiLog(every(60, 0, 3600), steadily(300)))
	inJSON(t, "job").has("totals.energy_Wh", 300)
}

func TestACopyOfALogWithoutUUIDsCountsOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	log := strings.ReplaceAll(smiLog(every(60, 0, 3600), steadily(300)), ".000,", ".417,")
	saveText(t, "logs/smi.csv", log)
	saveText(t, "logs/backup/smi.csv", log)
	saveText(t, "logs/other-node.csv", strings.ReplaceAll(log, ".417,", ".418,"))
	inJSON(t, "logs").has("totals.energy_Wh", 600).says("is a copy of")
}

func TestACopyWithWholeSecondsIsKnownByItsReadings(t *testing.T) {
	t.Chdir(t.TempDir())
	steady := smiLog(every(60, 0, 3600), steadily(300))
	varied := strings.Replace(steady, "300", "420", 1)
	saveText(t, "copied/smi.csv", varied)
	saveText(t, "copied/backup/smi.csv", varied)
	inJSON(t, "copied").has("totals.energy_Wh", 301).says("is a copy of")

	saveText(t, "nodes/a.csv", varied)
	saveText(t, "nodes/b.csv", strings.Replace(steady, "300", "540", 1))
	saveText(t, "nodes/c.csv", steady)
	saveText(t, "nodes/b2.csv", strings.Replace(steady, "300", "540", 1))
	inJSON(t, "nodes").has("totals.energy_Wh", 903).says("is a copy of")

	saveText(t, "nodes/d.csv", steady)
	text(t, "nodes").exits(1).says("no UUIDs to tell a copy from another node's log")
	inJSON(t, "nodes/c.csv nodes/d.csv").has("totals.energy_Wh", 600).says("may be a copy of")
}
