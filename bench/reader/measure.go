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

// The peers' plainest query: it does not sum processes, nor find energy or findings.
func peerColumns(format logFormat) (power, memory string) {
	if format.name == format1.name {
		return "power_mean_W", "tracked_mean_MiB"
	}
	return "used_power_W", "used_gpu_memory_MiB"
}

func duckDB(format logFormat, path string) command {
	if _, err := exec.LookPath("duckdb"); err != nil {
		return command{name: "DuckDB"}
	}
	power, memory := peerColumns(format)
	query := strings.NewReplacer("POWER", power, "MEMORY", memory, "PATH", strings.ReplaceAll(path, "'", "''")).Replace(
		`SELECT gpu_uuid, max(POWER), avg(POWER), stddev(POWER), max(MEMORY), avg(MEMORY), stddev(MEMORY), min(time_stamp), max(time_stamp)
		 FROM read_csv('PATH') GROUP BY gpu_uuid ORDER BY gpu_uuid`)
	return command{"DuckDB", []string{"duckdb", "-c", query}}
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
	power, memory := peerColumns(format)
	return pythonPeer("Polars", "polars", polarsScript, path, power, memory)
}

func matplotlib(path, stem string) command {
	return pythonPeer("pandas and matplotlib", "pandas, matplotlib", pandasScript, path, stem)
}
