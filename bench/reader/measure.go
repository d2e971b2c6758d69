package main

import (
	_ "embed"
	"log"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// command has no arguments if its program is not installed.
type command struct {
	name string
	args []string
}

// timing has no seconds if its program is not installed.
type timing struct {
	name         string
	seconds, mib float64
}

// measure runs the commands in turns, so that a busy moment hits all alike.
// The first round only fills the page cache.
func (b *bench) measure(commands ...command) []timing {
	timings := make([]timing, len(commands))
	for round := range b.runs + 1 {
		for i, c := range commands {
			t := &timings[i]
			if t.name = c.name; c.args == nil {
				continue
			}
			process := exec.Command(c.args[0], c.args[1:]...)
			process.Stderr = os.Stderr
			began := time.Now()
			if err := process.Run(); err != nil {
				log.Fatalf("%s: %v", c.name, err)
			}
			if seconds := time.Since(began).Seconds(); round == 1 || round > 1 && seconds < t.seconds {
				t.seconds = seconds
			}
			t.mib = max(t.mib, float64(process.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
		}
	}
	return timings
}

// The peers compute max, mean and std and the time covered. They do not sum a
// GPU's processes, find energy or look for findings.
var tableQueries = map[string]string{
	python.name: `SELECT gpu_uuid, max(used_power_W), avg(used_power_W), stddev(used_power_W),
		max(used_gpu_memory_MiB), avg(used_gpu_memory_MiB), stddev(used_gpu_memory_MiB), min(time_stamp), max(time_stamp)
		FROM read_csv('LOG') GROUP BY gpu_uuid ORDER BY gpu_uuid`,
	format1.name: `SELECT gpu_uuid, max(power_max_W), ` + pooled("power_mean_W", "power_std_W") + `,
		max(tracked_peak_MiB), ` + pooled("tracked_mean_MiB", "tracked_std_MiB") + `, min(time_stamp), max(time_stamp)
		FROM read_csv('LOG') WHERE pid IS NOT NULL GROUP BY gpu_uuid ORDER BY gpu_uuid`,
}

// pooled is the mean and std of all polls, from those of each span.
func pooled(mean, std string) string {
	return strings.NewReplacer("MEAN", mean, "STD", "coalesce(CAST("+std+" AS DOUBLE), 0)").Replace(`sum(polls*MEAN) / sum(polls) AS MEAN_all,
		sqrt((sum((polls-1)*STD*STD + polls*MEAN*MEAN) - pow(sum(polls*MEAN), 2) / sum(polls)) / (sum(polls)-1)) AS MEAN_spread`)
}

func duckDB(format logFormat, path string) command {
	if _, err := exec.LookPath("duckdb"); err != nil {
		return command{name: "DuckDB"}
	}
	return command{"DuckDB", []string{"duckdb", "-c", strings.Replace(tableQueries[format.name], "LOG", strings.ReplaceAll(path, "'", "''"), 1)}}
}

var (
	//go:embed polars_table.py
	polarsScript string
	//go:embed pandas_strips.py
	pandasScript string
)

func pythonPeer(name, modules, script string, args ...string) command {
	if exec.Command("python3", "-c", "import "+modules).Run() != nil {
		return command{name: name}
	}
	return command{name, append([]string{"python3", "-c", script}, args...)}
}

func polars(format logFormat, path string) command {
	return pythonPeer("Polars", "polars", polarsScript, path, format.file)
}

func matplotlib(path, stem string) command {
	return pythonPeer("pandas and matplotlib", "pandas, matplotlib", pandasScript, path, stem)
}
