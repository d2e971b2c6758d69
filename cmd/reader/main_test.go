package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/unicode"

	"gputrack/internal/testlog"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"reader": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:           "testdata/script",
		UpdateScripts: *update,
		// The race detector would wait a second at each exit.
		Setup: func(env *testscript.Env) error { env.Setenv("GORACE", "atexit_sleep_ms=0"); return nil },
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"json": expectJSON, "status": expectStatus, "save": saveAs, "node": writeNode, "run": writeRun,
		},
	})
}

// expectJSON is "json PATH VALUE ...": it checks keys of the last command's output, such as gpus.0.polls.
func expectJSON(ts *testscript.TestScript, _ bool, args []string) {
	var document any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &document))
	for ; len(args) > 0; args = args[2:] {
		got := lookUp(document, args[0])
		want, err := strconv.ParseFloat(args[1], 64)
		if number, isNumber := got.(float64); isNumber && err == nil && math.Abs(number-want) <= 1e-6*want {
			continue
		}
		if fmt.Sprint(got) != strings.Replace(args[1], "null", "<nil>", 1) {
			ts.Fatalf("%s is %v, want %s", args[0], got, args[1])
		}
	}
}

// lookUp follows a path through decoded JSON; "len" is a list's length.
func lookUp(value any, path string) any {
	for key := range strings.SplitSeq(path, ".") {
		var found bool
		switch container := value.(type) {
		case map[string]any:
			value, found = container[key]
		case []any:
			if i, err := strconv.Atoi(key); err == nil && i < len(container) {
				value, found = container[i], true
			} else if key == "len" {
				value, found = len(container), true
			}
		}
		if !found {
			return "absent"
		}
	}
	return value
}

// expectStatus is "status N MESSAGE ARGS...": the reader must fail with that status and that one line.
func expectStatus(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec("reader", args[2:]...)
	stderr := ts.ReadFile("stderr")
	if fmt.Sprint(err) != "exit status "+args[0] || !strings.Contains(stderr, args[1]) || strings.Count(stderr, "\n") != 1 {
		ts.Fatalf("got %v and %q", err, stderr)
	}
}

// saveAs is "save HOW FROM TO".
func saveAs(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[1])
	file, err := os.Create(ts.MkAbs(args[2]))
	ts.Check(err)
	defer file.Close()
	var w io.Writer = file
	switch args[0] {
	case "gzip", "broken-gzip":
		zipped := gzip.NewWriter(file)
		if w = zipped; args[0] == "gzip" {
			defer zipped.Close()
		} else {
			text = text[:len(text)-len("OFF,OFF\n")]
			defer zipped.Flush()
		}
	case "zstd":
		encoder, _ := zstd.NewWriter(file)
		w = encoder
		defer encoder.Close()
	case "utf16":
		w = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Writer(file)
	case "bom":
		text = "\ufeff" + text
	}
	_, err = io.WriteString(w, text)
	ts.Check(err)
}

// writeNode is "node FILE NUMBER GPUS": an hour in format 1 at 400 W and 1000 MiB.
func writeNode(ts *testscript.TestScript, _ bool, args []string) {
	l := testlog.Log{Start: time.Date(2026, 3, 2, 10, 0, 0, 0, time.FixedZone("", 3600)), Step: time.Minute, Steps: 61,
		State: func(int, int) testlog.State { return testlog.State{Memory: 1000, Power: 400, Util: 90} }}
	_, err := fmt.Sscan(args[1]+" "+args[2], &l.Node, &l.GPUs)
	ts.Check(err)
	file, err := os.Create(ts.MkAbs(args[0]))
	ts.Check(err)
	defer file.Close()
	ts.Check(l.WriteFormat1(file))
}
