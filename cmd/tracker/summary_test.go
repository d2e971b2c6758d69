package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"gputrack/internal/metric"
	"gputrack/internal/tracker/record"
)

func TestClosingLinesKeepTheModulesEnergyApart(t *testing.T) {
	n := newNode(t)
	n.play("gpu name=GH200 module=400\ngpu stuck=1")
	tracker, _ := n.wrap("sleep 1.5")
	tracker.wantExit(0)
	tracker.wantSaid(1, "tracker: module energy: ")
	tracker.wantSaid(1, "the energy counter cannot be right")
}

func TestClosingLineChargesOnlyTheGPUsThatTheCommandUsed(t *testing.T) {
	t.Parallel()
	// A batch job also pays for its idle GPU, but never for a colleague's.
	for job, charged := range map[string][]string{"": {"0"}, "7": {"0", "1"}} {
		t.Run("job "+job, func(t *testing.T) {
			n := newWorkstation(t)
			n.env = []string{"SLURM_JOB_ID=" + job}
			n.play("gpu power=360\ngpu power=60\ngpu power=700\nproc gpu=2 pid=%d", n.colleague())
			tracker, _ := n.wrap("./sim a 1000")
			n.awaitRows(10, "process_peak_MiB=1000")
			n.finishSim("a", 1000)
			tracker.wantExit(0)
			var wattHours float64
			_, line, _ := strings.Cut(tracker.stderr.String(), "energy: ")
			fmt.Sscan(line, &wattHours)
			rows := n.log()
			// A busy machine reads a counter well after the time of its row, so the counters say what is due.
			var joules float64
			for _, index := range charged {
				own := rows.where("gpu_index=" + index)
				joules += own[len(own)-1].number("energy_counter_J") - own[0].number("energy_counter_J")
			}
			n.wantNear("the energy in J", wattHours*3600, joules, joules/50)
			tracker.wantSaid(0, "GPUs that report it")
		})
	}
}

func TestClosingLinesHaveEachFigureInItsPlace(t *testing.T) {
	totals := record.Totals{
		Duration: 90*time.Second + 400*time.Millisecond,
		Devices:  []record.DeviceTotals{{PeakMiB: 2048, PeakDeviceMiB: 3000, Used: true}},
		Host: metric.Values{
			metric.CPU.Name: 15.12, metric.CPUAllowed.Name: 96,
			metric.HostMemory.Name: 1700, metric.HostMemoryLimit.Name: 9800,
		},
	}
	lines := new(options).summarize(totals, []string{"a.csv", "b.csv", "c.csv"})
	for _, want := range []string{
		"recorded 1 GPU for 1m30s",
		"peak memory: 2048 MiB on GPU 0",
		"host: 15.1 of 96 cores on average; memory up to 1700 of 9800 MiB",
		"logs: 3 files, from a.csv to c.csv",
	} {
		if !slices.Contains(lines, want) {
			t.Errorf("no %q in %q", want, lines)
		}
	}
}
