package findings

import (
	"testing"
	"time"

	"gputrack/internal/analyze"
	"gputrack/internal/synth"
)

// BenchmarkJudge is of two-hour jobs on four GPUs, of which a year has ten thousand.
func BenchmarkJudge(b *testing.B) {
	healthyRun := healthy(1, 4, false)
	healthyRun.GPUs, healthyRun.Step, healthyRun.Steps, healthyRun.Ending = 4, time.Minute, 121, "exit:0"
	jagged := healthyRun.Log
	jagged.State = synth.Jagged(1)
	for name, log := range map[string]synth.Log{"healthy": healthyRun.Log, "jagged": jagged} {
		b.Run(name, func(b *testing.B) {
			run := resultOf(b, &analyze.Request{RunPlots: true}, log).Runs[0]
			b.ReportAllocs()
			for b.Loop() {
				new(List).Judge(run)
			}
		})
	}
}
