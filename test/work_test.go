package test

import (
	"encoding/json"
	"os"
	"os/exec"
	"testing"
)

// TestWorkGoesFromAProgramToTheReader has a live tracker take the reports of a program with a rank that lags.
func TestWorkGoesFromAProgramToTheReader(t *testing.T) {
	bin := builtPrograms(t)
	const script = `
tracker -q --simulate -g 0,1 -o run.csv -- sh -c '
	until grep -q steps run.csv; do echo 100 steps >>"$GPUTRACK_WORK"; sleep 0.1; done
	printf "%s steps\n" 300 200 400 >>"$GPUTRACK_WORK"'
reader --no-plots --scope gpu --format json run.csv`
	shell := exec.Command("sh", "-ec", script)
	shell.Dir = t.TempDir()
	shell.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "GPUTRACK_MARKS_DIR="+shell.Dir+"/marks")
	out, err := shell.Output()
	var result struct {
		Runs []struct{ Work map[string]any }
	}
	if err != nil || json.Unmarshal(out, &result) != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if work := result.Runs[0].Work; work["done"] != 300.0 || work["unit"] != "steps" || work["J_per_unit"] == nil {
		t.Errorf("got %v, want 300 steps and their energy", work)
	}
}
