package main

import (
	"fmt"
	"testing"
)

func TestJoinedLoggersThatNameAGPUInDifferentWaysAreRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	type id struct{ column, cell string }
	index, uuid, bus, none := id{"index,", "0,"}, id{"uuid,", "GPU-a0,"}, id{"pci.bus_id,", "00000000:1A:00.0,"}, id{}
	// sixMinutes is 60 Wh.
	sixMinutes := func(gpu id, hour, millis int) string {
		text := "timestamp," + gpu.column + "power.draw\n"
		for minute := range 7 {
			text += fmt.Sprintf("2026/03/02 %02d:%02d:00.%03d,%s600\n", hour, minute, millis, gpu.cell)
		}
		return text
	}
	for _, pair := range [][2]id{{index, none}, {none, index}, {index, uuid}, {uuid, index}, {index, bus}} {
		saveText(t, "together.csv", sixMinutes(pair[0], 8, 0)+sixMinutes(pair[1], 8, 400))
		text(t, "together.csv").exits(1).says("name their GPUs in different ways")

		saveText(t, "apart.csv", sixMinutes(pair[0], 9, 0)+sixMinutes(pair[1], 8, 0))
		inJSON(t, "apart.csv").has("totals.energy_Wh", 120)
	}
}

func TestProcessesWithDifferentPowersNeedTheirGPUs(t *testing.T) {
	t.Chdir(t.TempDir())
	besideOneOf600W := func(watts int) string {
		text := "timestamp,pid,used_gpu_memory,power.draw\n"
		for minute := range 7 {
			text += fmt.Sprintf("2026/03/02 08:%02d:00.000,7,100,600\n2026/03/02 08:%02[1]d:00.001,8,200,%d\n", minute, watts)
		}
		return text
	}
	saveText(t, "one.csv", besideOneOf600W(600))
	inJSON(t, "one.csv").has("totals.energy_Wh", 60)

	saveText(t, "two.csv", besideOneOf600W(300))
	text(t, "two.csv").exits(1).says("line 2 begins a round of processes with different powers")
}
