package main

import (
	"fmt"
	"math"
	"time"

	"gputrack/internal/metric"
	"gputrack/internal/record"
	"gputrack/internal/words"
)

// summarize words the totals for the end of a wrapped command.
func summarize(totals record.Totals, paths []string, simulated bool) []string {
	length := totals.Duration.Round(time.Second)
	if totals.Duration < time.Minute {
		length = totals.Duration.Round(time.Millisecond)
	}
	log := "log: " + paths[0]
	if len(paths) > 1 {
		log = fmt.Sprintf("logs: %d files, from %s to %s", len(paths), paths[0], paths[len(paths)-1])
	}
	lines := []string{
		fmt.Sprintf("recorded %s for %v", countGPUs(len(totals.Devices), simulated), length),
		"peak memory: " + peakMemory(totals.Devices),
		"energy: " + energy(totals.Devices),
	}
	return append(append(lines, hostLine(totals.Host)...), log)
}

// hostLine is none for a command too short to have been seen.
func hostLine(host metric.Values) []string {
	cores, memory := host[metric.CPU.Name], host[metric.HostMemory.Name]
	allowed, limit := host[metric.CPUAllowed.Name], host[metric.HostMemoryLimit.Name]
	if len(host) == 0 || math.IsNaN(cores+memory+allowed+limit) {
		return nil
	}
	return []string{fmt.Sprintf("host: %.1f of %.4g cores on average; memory up to %.0f of %.0f MiB", cores, allowed, memory, limit)}
}

func peakMemory(devices []record.DeviceTotals) string {
	highest := func(value func(record.DeviceTotals) float64) string {
		peak, text := -1.0, ""
		for _, d := range devices {
			if value(d) > peak {
				peak, text = value(d), fmt.Sprintf("%.0f MiB on %v", value(d), d.Info)
			}
		}
		return text
	}
	if tracked := highest(func(d record.DeviceTotals) float64 { return d.PeakMiB }); tracked != "" {
		return tracked
	}
	text := "unknown, as no tracked process was seen holding any"
	if whole := highest(func(d record.DeviceTotals) float64 { return d.PeakDeviceMiB }); whole != "" {
		text += "; all processes together had " + whole
	}
	return text
}

func energy(devices []record.DeviceTotals) string {
	// MIG instances of one board each report all of its energy.
	boards := map[string]float64{}
	for _, d := range devices {
		if known, seen := boards[d.UUID]; !seen || math.IsNaN(known) || d.EnergyJ > known {
			boards[d.UUID] = d.EnergyJ
		}
	}
	var wattHours float64
	var measured int
	for _, joules := range boards {
		if !math.IsNaN(joules) {
			wattHours += joules / 3600
			measured++
		}
	}
	if measured == 0 {
		return "unknown, as neither power nor the energy counter could be read"
	}
	text := words.Energy(wattHours)
	if measured < len(boards) {
		text += fmt.Sprintf(" on the %d of %d GPUs that report it", measured, len(boards))
	}
	return text + ", for the whole boards, idle time included"
}
