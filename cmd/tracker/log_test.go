package main

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"gputrack/internal/csvlog"
)

// row is a line of a log by column, parsed without any of the project's code.
type row map[string]string

type table []row

func (r row) number(column string) float64 {
	x, err := strconv.ParseFloat(r[column], 64)
	if err != nil {
		return math.NaN()
	}
	return x
}

func (r row) micros(column string) int64 { return int64(math.Round(r.number(column) * 1e6)) }

func (r row) has(event string) bool { return slices.Contains(strings.Split(r["event"], "|"), event) }

// matches tests conditions of the forms "column=exact cell" and "column~part".
func (r row) matches(conditions ...string) bool {
	for _, c := range conditions {
		i := strings.IndexAny(c, "=~")
		cell, exists := r[c[:i]]
		if !exists {
			panic("no column " + c[:i])
		}
		if c[i] == '=' && cell != c[i+1:] || !strings.Contains(cell, c[i+1:]) {
			return false
		}
	}
	return true
}

func (t table) where(conditions ...string) table {
	return slices.DeleteFunc(slices.Clone(t), func(r row) bool { return !r.matches(conditions...) })
}

func (t table) distinct(column string) []string {
	var cells []string
	for _, r := range t {
		if !slices.Contains(cells, r[column]) {
			cells = append(cells, r[column])
		}
	}
	return cells
}

func (n *node) parse(data []byte) (rows table) {
	n.Helper()
	lines, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	n.must(err)
	for _, cells := range lines[min(1, len(lines)):] {
		r := row{}
		for i, column := range lines[0] {
			var whole bool
			r[column], whole = strings.CutSuffix(cells[i], ".0")
			if measuredColumn.MatchString(column) && r[column] != "" && whole == strings.Contains(r[column], ".") {
				n.Fatalf("%s is %q, and needs one decimal point", column, cells[i])
			}
		}
		rows = append(rows, r)
	}
	return rows
}

// soFar reads a log that may be in the middle of a write, or not there yet.
func (n *node) soFar(name string) table {
	data, _ := os.ReadFile(n.path(name))
	return n.parse(data[:bytes.LastIndexByte(data, '\n')+1])
}

// awaitRows waits until log.csv has so many rows that meet the conditions.
func (n *node) awaitRows(count int, conditions ...string) {
	n.Helper()
	n.await(fmt.Sprintf("%d rows with %q", count, conditions), func() bool { return len(n.soFar("log.csv").where(conditions...)) >= count })
}

// read returns the rows of files that nothing writes to any more.
func (n *node) read(names ...string) (rows table) {
	n.Helper()
	for _, name := range names {
		data, err := os.ReadFile(n.path(name))
		n.must(err)
		if !utf8.Valid(data) || !bytes.HasSuffix(data, []byte("\n")) {
			n.Fatalf("%s is not whole lines of UTF-8", name)
		}
		rows = append(rows, n.parse(data)...)
	}
	return rows
}

// log reads log.csv and holds it to the format's promises.
func (n *node) log() table {
	n.Helper()
	rows := n.read("log.csv")
	n.checkFormat(rows)
	return rows
}

func (n *node) wantAll(rows table, conditions ...string) {
	n.Helper()
	if len(rows) == 0 {
		n.Fatalf("no rows to test for %q", conditions)
	}
	for _, c := range conditions {
		if i := slices.IndexFunc(rows, func(r row) bool { return !r.matches(c) }); i >= 0 {
			column := c[:strings.IndexAny(c, "=~")]
			n.Errorf("want %q, but the row at %s has %q", c, rows[i]["time_stamp"], rows[i][column])
		}
	}
}

func (n *node) wantCount(rows table, count int, conditions ...string) {
	n.Helper()
	if got := len(rows.where(conditions...)); got != count {
		n.Errorf("%d rows have %q, want %d", got, conditions, count)
	}
}

func (n *node) wantDistinct(rows table, column string, want ...string) {
	n.Helper()
	if got := rows.distinct(column); !slices.Equal(got, want) {
		n.Errorf("%s has %q, want %q", column, got, want)
	}
}

func (n *node) wantNear(what string, got, want, tolerance float64) {
	n.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		n.Errorf("%s is %v, want %v ± %v", what, got, want, tolerance)
	}
}

var (
	measuredColumn = regexp.MustCompile(`_(MiB|W|J|C|MHz|percent|per_s)$`)
	plainNumber    = regexp.MustCompile(`^(\d+(\.\d{0,2}[1-9])?)?$`)
	processColumn  = regexp.MustCompile(`^(process_.*|pid|user|rank|job_id|note|used_.*|GPU_Util_%|sw_power_cap|hw_slowdown)$`)
)

// checkFormat tests what readers rely on, in rows that may come from several files.
func (n *node) checkFormat(rows table) {
	n.Helper()
	previous := map[string]row{}
	for i, r := range rows {
		fail := func(what string) { n.Helper(); n.Fatalf("row %d %s: %v", i+1, what, r) }
		if stamp, err := time.Parse(csvlog.TimeLayout, r["time_stamp"]); err != nil || stamp.UnixMicro() != r.micros("unix_time_s") {
			fail("has two different times")
		}
		if i > 0 && r.micros("unix_time_s") < rows[i-1].micros("unix_time_s") && !r.has("clock_step") {
			fail("is earlier than the row before")
		}
		for column, cell := range r {
			if measuredColumn.MatchString(column) && (!plainNumber.MatchString(cell) || cell != "" && r["polls"] == "0") {
				fail("has a bad " + column)
			}
		}
		if r["pid"] == "" && r["used_power_W"]+r["tracked_mean_MiB"]+r["process_polls"] != "" {
			fail("has a process's figures but no process")
		}
		if r["power_mean_W"] != "" && (r["power_std_W"] == "") != (r["polls"] == "1") {
			fail("has a std that does not go with its polls")
		}
		series := r["gpu_uuid"] + r["mig_uuid"]
		before := previous[series]
		previous[series] = r
		switch {
		case before == nil:
			if !r.has("start") || r["span_s"] != "0" {
				fail("begins a series without a start")
			}
		case before["unix_time_s"] == r["unix_time_s"]:
			for column, cell := range r {
				if !processColumn.MatchString(column) && cell != rows[i-1][column] || r["pid"] == "" {
					fail("differs from the row before in " + column)
				}
			}
		case before.has("stop"):
			fail("follows the stop")
		case r["span_s"] == "0":
			if r.number("polls") > 1 || r["event"] == "" || r.micros("unix_time_s") < before.micros("unix_time_s") {
				fail("begins anew without a reason")
			}
		case r.micros("unix_time_s")-r.micros("span_s") != before.micros("unix_time_s"):
			fail("does not join the span before")
		}
	}
}

func TestRowsOfASlowGPUStayInTimeOrder(t *testing.T) {
	n := newNode(t)
	n.play("gpu\ngpu\nfail gpu=0 call=GetPowerUsage delay=70")
	n.record("-a", "-i", "50ms", "-d", "1s").wantExit(0)
	if rows := n.log(); len(rows.where("gpu_index=0", "power_mean_W=100")) < 2 { // log checks the order
		t.Errorf("the slow GPU has too few of the %d rows", len(rows))
	}
}
