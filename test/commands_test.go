package test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// standIns lets a page's sh blocks run without a GPU or a cluster. The tracker
// is the real one on its simulator, and the launchers start their command once.
const standIns = `
tracker() {
	case "$*" in
	*--simulate*|*--mark*|"--work "*) command tracker "$@" ;;
	*--check*) command tracker --simulate "$@" ;;
	*--pid*) sleep 0.2 & command tracker --simulate "${@/4242/$!}" ;;
	*" -- "*) command tracker --simulate "$@" ;;
	*) command tracker --simulate -d 10m "$@" ;;
	esac
}
srun() { while [[ $1 == -* ]]; do shift; done; "$@"; }
mpirun() { "$@"; }
nohup() { "$@"; }
printf '#!/bin/sh\n' >simulation; chmod +x simulation
`

// madeUpLogs writes the files that the pages name, beside those of examples.
const madeUpLogs = `
cp sample.csv run.csv
mkdir logs; cp sample.csv logs
printf '2026/03/09 10:00:0%s, 5 MiB, 70 W\n' 0.000 0.001 1.000 1.001 >smi.csv
printf '%s\n' time_stamp,gpu_uuid,pid,used_gpu_memory_MiB,used_power_W '2023-06-01 18:00:00,GPU-a,7,5,70' >nvml_20230531-214237.csv
echo 'timestamp, index, memory.used [MiB], power.draw [W], utilization.gpu [%]' >gpus.csv
for minute in 0 1 2; do
	printf "2026/03/02 08:0$minute:00.000, %s, %s MiB, %s W, %s %%\n" 0 1000 100 80 1 3000 300 90
done >>gpus.csv
`

var (
	blocks = regexp.MustCompile("(?s)```(sh|console|python)\n(.*?)```")
	// ourCommand finds a command on a line of its own, or in a cell of a table.
	ourCommand    = regexp.MustCompile(`^(gzip .*\| |srun |mpirun )?(tracker|reader) `)
	commandInCell = regexp.MustCompile("(?m)\\| `((?:srun )?(?:tracker|reader) [^`]*)` \\|$")
	// scriptName is the first line of a Python block that the reader is told to save.
	scriptName = regexp.MustCompile(`^# (\w+\.py)\n`)
)

// A terminal runs commands in a copy of examples, as a reader of the manual would.
type terminal struct {
	*testing.T
	dir  string
	path string
}

func newTerminal(t *testing.T, bin string) *terminal {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(root, "examples"))); err != nil {
		t.Fatal(err)
	}
	return &terminal{T: t, dir: dir, path: bin + ":" + os.Getenv("PATH")}
}

// run returns stdout and stderr together. A script that fails is an error.
func (t *terminal) run(script string) string {
	t.Helper()
	shell := exec.Command("bash", "-e", "-o", "pipefail", "-c", script)
	shell.Dir = t.dir
	shell.Env = append(os.Environ(), "PATH="+t.path, "HOME="+t.dir, "TZ=UTC",
		"GPUTRACK_MARKS_DIR="+filepath.Join(t.dir, "marks"))
	out, err := shell.CombinedOutput()
	if err != nil {
		t.Errorf("%s\n%v: %s", script, err, out)
	}
	return string(out)
}

// replay runs the commands of a console block, and compares what they print
// with what the block shows. A line "..." stands for any lines.
func (t *terminal) replay(block string) {
	t.Helper()
	for _, step := range strings.Split("\n"+block, "\n$ ")[1:] {
		command, shown, _ := strings.Cut(strings.TrimSuffix(step, "\n")+"\n", "\n")
		got := t.run(command)
		if difference := firstDifference(shown, got); difference != "" {
			t.Errorf("%s: %s; it prints\n%s", command, difference, got)
		}
	}
}

// firstDifference says where an output departs from what a block shows. It is empty if they agree.
func firstDifference(shown, got string) string {
	pattern := "^"
	for line := range strings.Lines(shown) {
		pattern += strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`+"\n", `(?:.*\n)*`)
		if !regexp.MustCompile(pattern).MatchString(got) {
			return fmt.Sprintf("the page's first line that differs is %q", line)
		}
	}
	if !regexp.MustCompile(pattern + "$").MatchString(got) {
		return "the output goes on after the page's last line"
	}
	return ""
}

// usePandas makes python3 an interpreter that has pandas, or skips the test.
// Debian's package serves only Debian's Python, which need not be first on the PATH.
func (t *terminal) usePandas() {
	for _, name := range []string{"python3", "/usr/bin/python3"} {
		out, err := exec.Command(name, "-c", "import pandas, sys; print(sys.executable)").Output()
		if err == nil {
			t.path = filepath.Dir(strings.TrimSpace(string(out))) + ":" + t.path
			return
		}
	}
	t.Skip("pandas is not installed")
}

func TestManual(t *testing.T) {
	bin := builtPrograms(t)

	const recipes = "docs/recipes.md"
	for _, page := range pages() {
		if page != recipes {
			t.Run(page, func(t *testing.T) { followPage(t, bin, read(t, page)) })
		}
	}
	for _, recipe := range strings.Split(read(t, recipes), "\n## ")[1:] {
		name, _, _ := strings.Cut(recipe, "\n")
		t.Run(name, func(t *testing.T) { followRecipe(t, bin, recipe) })
	}
	t.Run("examples", func(t *testing.T) { checkExamples(newTerminal(t, bin)) })
	t.Run("flags", func(t *testing.T) { checkFlags(newTerminal(t, bin)) })
	t.Run("keys", func(t *testing.T) { checkKeys(newTerminal(t, bin)) })
}

// followPage runs each tracker and reader command that a page shows.
func followPage(t *testing.T, bin, page string) {
	t.Parallel()
	term := newTerminal(t, bin)
	term.run(madeUpLogs)
	for _, block := range blocks.FindAllStringSubmatch(page, -1) {
		switch language, text := block[1], block[2]; language {
		case "console":
			term.replay(text)
		case "sh":
			for line := range strings.Lines(text) {
				if ourCommand.MatchString(line) {
					term.run(standIns + strings.Replace(line, "tracker &", "tracker", 1))
				}
			}
		}
	}
	for _, cell := range commandInCell.FindAllStringSubmatch(page, -1) {
		term.run(standIns + cell[1])
	}
}

// followRecipe runs a recipe's console blocks in turn, with nothing but examples at hand.
// Its sh blocks are for a real GPU, and run elsewhere with the stand-ins.
func followRecipe(t *testing.T, bin, recipe string) {
	t.Parallel()
	if !strings.Contains(recipe, "```console") {
		t.Fatal("the recipe shows no output")
	}
	term := newTerminal(t, bin)
	if strings.Contains(recipe, "import pandas") {
		term.usePandas()
	}
	for _, block := range blocks.FindAllStringSubmatch(recipe, -1) {
		switch language, text := block[1], block[2]; language {
		case "console":
			term.replay(text)
		case "sh":
			newTerminal(t, bin).run(standIns + text + "wait")
		case "python":
			name := scriptName.FindStringSubmatch(text)
			if name == nil {
				t.Fatalf("this script has no name:\n%s", text)
			}
			if err := os.WriteFile(filepath.Join(term.dir, name[1]), []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func checkExamples(t *terminal) {
	outputs := map[string]string{"sample.txt": "reader -q sample.csv", "study.txt": "reader -q --repeats study"}
	for file, command := range outputs {
		if got := t.run(command); got != read(t.T, "examples/"+file) {
			t.Errorf("examples/%s is out of date; the reader prints\n%s", file, got)
		}
	}
}

func checkFlags(t *terminal) {
	rows := section(t.T, "docs/reader.md", "Flags")
	flagInHelp := regexp.MustCompile(`(?m)^ {2,6}(?:-\w, )?(--[\w-]+)`)
	for _, flag := range flagInHelp.FindAllStringSubmatch(t.run("reader --help"), -1) {
		name := flag[1]
		if name != "--help" && name != "--version" && !strings.Contains(rows, "`"+name+"` |") {
			t.Errorf("docs/reader.md has no row for %s", name)
		}
	}
}

// checkKeys looks up in the manual each key that the reader gives for the examples.
func checkKeys(t *terminal) {
	var manual string
	for _, page := range pages() {
		manual += read(t.T, page)
	}
	keys := map[string]bool{}
	for _, args := range []string{"sample.csv --by phase --carbon-intensity 300", "week.csv --by process",
		"study --by month", "study --compare", "study --repeats"} {
		var document any
		if err := json.Unmarshal([]byte(t.run("reader -q --no-plots --format json "+args)), &document); err != nil {
			t.Fatal(err)
		}
		collectKeys(document, keys)
	}
	for key := range keys {
		if !strings.Contains(manual, "`"+key+"`") {
			t.Errorf("the manual does not have the key %s", key)
		}
	}
}

func collectKeys(value any, keys map[string]bool) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			collectKeys(element, keys)
		}
	case map[string]any:
		for key, inner := range value {
			keys[key] = true
			// The keys within these two depend on the logs.
			if key != "models" && key != "evidence" {
				collectKeys(inner, keys)
			}
		}
	}
}
