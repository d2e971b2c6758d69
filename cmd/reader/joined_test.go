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
