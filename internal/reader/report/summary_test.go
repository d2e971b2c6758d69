package report

import (
	"maps"
	"strings"
	"testing"

	"gputrack/internal/reader/analyze"
)

func TestRunsAtDifferentTimesHaveNoSumOfPowerOrMemory(t *testing.T) {
	r := cluster(t, 1, 2)
	expect(t, written(t, writeMarkdown, r), "| total | | | 1000 | | 60000 | | | | 9.12 |")
	r.Runs = append(r.Runs, r.Runs[0])
	expect(t, written(t, writeMarkdown, r), "| total | | | | | | | | | 9.12 |")
}

func TestTimeThatIsNotCountedIsNamedOnce(t *testing.T) {
	got := reportOn(t, spanLog, analyze.ByGPU).notCountedInWords()
	if want := "1 GPU-hours in which others used C, and 3 GPU-hours without a tracked process"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestInstancesOfOneBoardAreOneGPU(t *testing.T) {
	gpus := []*analyze.GPU{{Model: "A100", Board: "a"}, {Model: "A100", Board: "a"}, {Model: "A100", Board: "b"}, {Model: "T4"}, {Model: "T4"}}
	if got := boardsByModel(gpus); !maps.Equal(got, map[string]int{"A100": 2, "T4": 2}) {
		t.Errorf("got %v", got)
	}
}

func TestLastMinutesInWordsAndInJSON(t *testing.T) {
	r := cluster(t, 1, 1)
	run := r.Runs[0]
	run.LastMinutes = &analyze.LastMinutes{
		GPU: run.GPUs[0], GPUMemory: analyze.Fill{Peak: 100, Limit: 200},
		Node: "n", HostMemory: analyze.Fill{Peak: 300, Limit: 400}, Idle: 4_600_000,
	}
	expect(t, written(t, writeJSON, r), strings.Join([]string{
		`"peak_memory_MiB": 100`, `"usable_memory_MiB": 200`, `"host": "n"`,
		`"host_memory_MiB": 300`, `"host_memory_limit_MiB": 400`, `"idle_s": 4.6`,
	}, ", "))
	expect(t, written(t, writeText, r),
		"At the end: no GPU work for 5 s; GPU memory 100 MiB of 200 MiB (50%); host memory 300 MiB of 400 MiB (75%)")
}

func TestHardwareNamesAFewNodesAndCountsMore(t *testing.T) {
	for nodes, want := range map[int]string{
		1: "1 × Simulated H100 on node000,",
		3: "3 × Simulated H100 on node000, node001, node002,",
		4: "4 × Simulated H100 on 4 nodes,",
	} {
		expect(t, cluster(t, nodes, 1).Hardware(), want)
	}
}
