package main

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"gputrack/internal/cli"
)

var update = flag.Bool("update", false, "write anew the files in testdata/golden, and those that the scripts compare with")

// goldens maps each file in testdata/golden to the arguments that give it, run in testdata.
var goldens = map[string]string{
	"node.txt":      "node.csv --carbon-intensity 380",
	"node.csv":      "node.csv --format csv",
	"node.json":     "node.csv --format json",
	"node.md":       "node.csv --format markdown",
	"node.tex":      "node.csv --format latex",
	"node.html":     "node.csv --by phase",
	"series.csv":    "released/python.csv --format series",
	"phases.txt":    "node.csv --by phase -s +10m",
	"phases.csv":    "node.csv --by phase --format csv",
	"processes.txt": "node.csv --by process",
	"metrics.txt":   "released/format1.csv --scope gpu --plot util,temp,net",
	"metrics.json":  "released/format1.csv --by host --plot util,temp,net --format json",
	"python.txt":    "released/python.csv",
	"python.json":   "released/python.csv --format json",
	"python.html":   "released/python.csv",
	"odd-title.md":  "released/python.csv --format markdown --title a_b|<i>&100%",
	"odd-title.tex": "released/python.csv --format latex --title a_b|<i>&100%",
}

func TestGoldens(t *testing.T) {
	t.Chdir("testdata")
	for name, args := range goldens {
		got, path := steady(outputOf(t, name, strings.Fields(args))), filepath.Join("golden", name)
		if *update {
			if err := os.WriteFile(path, got, 0o666); err != nil {
				t.Fatal(err)
			}
		}
		if want, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
			t.Errorf("reader %s: %v; if this is meant, run go test ./cmd/reader -run Goldens -update\n%s", args, err, diff.Diff(path, want, "got", got))
		}
	}
	files, _ := filepath.Glob("golden/*")
	for _, path := range files {
		if goldens[filepath.Base(path)] == "" {
			t.Errorf("no case uses %s", path)
		}
	}
}

// outputOf returns the report for a page, and else what is printed, with the warnings below a text table.
func outputOf(t *testing.T, name string, args []string) []byte {
	page := filepath.Join(t.TempDir(), name)
	isPage := filepath.Ext(name) == ".html"
	if isPage {
		args = append(args, "--report", page)
	}
	var stdout, stderr bytes.Buffer
	if status := run(append(args, "--no-plots"), nil, &stdout, &stderr); status != 0 {
		t.Fatalf("%s: status %d, %s", name, status, &stderr)
	}
	if isPage {
		content, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		return content
	}
	if filepath.Ext(name) == ".txt" {
		return slices.Concat(stdout.Bytes(), stderr.Bytes())
	}
	return stdout.Bytes()
}

var (
	embedded   = regexp.MustCompile(`base64,[^"]+`)
	longNumber = regexp.MustCompile(`\d+\.\d{7,}`)
)

// steady takes out the build, the pictures, and digits that depend on the order of a sum.
func steady(output []byte) []byte {
	output = bytes.ReplaceAll(output, []byte(cli.Version()), []byte("VERSION"))
	output = embedded.ReplaceAll(output, []byte("base64,…"))
	return longNumber.ReplaceAllFunc(output, func(text []byte) []byte {
		number, _ := strconv.ParseFloat(string(text), 64)
		number, _ = strconv.ParseFloat(strconv.FormatFloat(number, 'e', 9, 64), 64)
		return strconv.AppendFloat(nil, number, 'f', -1, 64)
	})
}
