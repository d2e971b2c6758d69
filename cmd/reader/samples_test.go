package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"
)

// GPUTRACK_SAMPLES names a directory of other people's logs, which are not ours
// to distribute. Its logs/expected.json has the right figures for each.
func TestRealLogs(t *testing.T) {
	samples := os.Getenv("GPUTRACK_SAMPLES")
	if samples == "" {
		t.Skip("GPUTRACK_SAMPLES is not set")
	}
	text, err := os.ReadFile(filepath.Join(samples, "logs", "expected.json"))
	if err != nil {
		t.Fatal(err)
	}
	var logs map[string]struct {
		Flags []string
		GPUs  []map[string]any
	}
	if err := json.Unmarshal(text, &logs); err != nil || len(logs) == 0 {
		t.Fatalf("%d logs, %v", len(logs), err)
	}
	for name, want := range logs {
		var stdout, stderr bytes.Buffer
		var got any
		status := run(append(want.Flags, "--format", "json", "-o", t.TempDir(), filepath.Join(samples, "logs", name)), nil, &stdout, &stderr)
		if err := json.Unmarshal(stdout.Bytes(), &got); status != 0 || err != nil || lookUp(got, "gpus.len") != len(want.GPUs) {
			t.Errorf("%s: status %d, %v GPUs, %v, %s", name, status, lookUp(got, "gpus.len"), err, &stderr)
			continue
		}
		for i, gpu := range want.GPUs {
			expectSubset(t, name, got, fmt.Sprint("gpus.", i), gpu)
		}
	}
}

// expectSubset lets the output have more keys than were written down.
func expectSubset(t *testing.T, name string, document any, path string, want any) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		for key, value := range want {
			expectSubset(t, name, document, path+"."+key, value)
		}
	case []any:
		expectSubset(t, name, document, path+".len", len(want))
		for i, value := range want {
			expectSubset(t, name, document, fmt.Sprint(path, ".", i), value)
		}
	default:
		got := lookUp(document, path)
		number, isNumber := got.(float64)
		if wanted, ok := want.(float64); got != want && !(ok && isNumber && math.Abs(number-wanted) <= 1e-9*max(1, wanted)) {
			t.Errorf("%s: %s is %v, want %v", name, path, got, want)
		}
	}
}

// The files in testdata/released are never changed: every later release must read them to the same figures.
func TestReleasedFormatsKeepTheirFigures(t *testing.T) {
	text, err := os.ReadFile("testdata/released/figures.json")
	if err != nil {
		t.Fatal(err)
	}
	var cases []struct {
		Args    []string
		Figures map[string]any
	}
	if err := json.Unmarshal(text, &cases); err != nil || len(cases) == 0 {
		t.Fatalf("%d cases, %v", len(cases), err)
	}
	t.Chdir("testdata/released")
	for _, c := range cases {
		var stdout, stderr bytes.Buffer
		var got any
		status := run(append(c.Args, "--strict", "--no-plots", "--format", "json"), nil, &stdout, &stderr)
		if err := json.Unmarshal(stdout.Bytes(), &got); status != 0 || err != nil {
			t.Fatalf("%q: status %d, %v, %s", c.Args, status, err, &stderr)
		}
		for key, want := range c.Figures {
			expectSubset(t, fmt.Sprint(c.Args), got, key, want)
		}
	}
}
