// Package box turns the tables that plain nvidia-smi prints into the rows of its
// --query-gpu, and leaves out a job's own output. These lines
//
//	Wed Mar 25 10:00:00 2026
//	| NVIDIA-SMI 390.87                 Driver Version: 390.87                    |
//	|   0  Tesla V100          On   | 00000000:1A:00.0 Off |                    0 |
//	| 35%   50C    P0   100W / 300W |   4010MiB / 16160MiB |     90%      Default |
//
// become an empty line, a header, an empty line, and this row, with tabs for its commas:
//
//	2026-03-25 10:00:00.000000,0,00000000:1A:00.0,Tesla V100,35,50,100,300,90,,4010,16160
//
// So a row keeps the number of its line, and a message can name that.
package box

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"gputrack/internal/csvlog"
	"gputrack/internal/reader/foreign/spelling"
)

const (
	// maxBytesBeforeTable is how much of a job's own output is searched for the first table.
	maxBytesBeforeTable = 16 << 20
	// maxTableLines is how far below its banner a table may end.
	maxTableLines = 20_000
)

// banner matches a table's first line of text. Its group is the task that srun --label puts before it.
var banner = regexp.MustCompile(`(?m)^(?: *(\d+): )?.*\| *NVIDIA-SMI +\d`)

// hasBanner spares most text the pattern.
func hasBanner(text []byte) bool {
	return bytes.Contains(text, []byte("NVIDIA-SMI ")) && banner.Match(text)
}

// Reader gives the rows as text.
type Reader struct {
	Skipped csvlog.Problems // the lines that are damaged

	nextText  func() ([]byte, error)
	byProcess bool // give the list of processes rather than whole GPUs
	err       error

	line  int    // the number of the latest line that was read
	size  int    // of all that was read, in bytes
	found bool   // a table has begun
	task  string // that of the first banner
	stamp string // for the next table
	table *table // nil between tables

	pending map[int]string // These translated lines wait for the end of their table.
	out     bytes.Buffer
	written int    // how many lines have gone into out
	header  string // the latest that has
}

// CountRows estimates how many readings of a GPU the tables in text have.
func CountRows(text []byte) int {
	if !hasBanner(text) {
		return 0
	}
	return max(len(banner.FindAllIndex(text, -1)), bytes.Count(text, []byte("W / ")))
}

// Find reads on to the first table, and returns nil if there is none.
// The text is head and then what nextText returns, in whole lines.
func Find(head []byte, nextText func() ([]byte, error), byProcess bool) *Reader {
	r := &Reader{nextText: nextText, byProcess: byProcess, pending: map[int]string{}}
	r.translate(head, nil)
	for !r.found && r.err == nil && r.size < maxBytesBeforeTable {
		r.translate(nextText())
	}
	if !r.found {
		return nil
	}
	return r
}

// Read gives the next bytes of the translation.
func (r *Reader) Read(p []byte) (int, error) {
	for r.out.Len() == 0 && r.err == nil {
		r.translate(r.nextText())
	}
	if r.out.Len() == 0 {
		return 0, r.err
	}
	return r.out.Read(p)
}

// translate takes what nextText has returned.
func (r *Reader) translate(text []byte, err error) {
	r.size += len(text)
	for line := range bytes.Lines(text) {
		r.line++
		if err := r.takeLine(bytes.TrimRight(line, "\r\n")); err != nil {
			r.err = &csvlog.Problem{Line: r.line, Cause: err}
			return
		}
	}
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		r.err = err
		r.line++
		r.endTable()
	} else if err != nil {
		r.err = &csvlog.Problem{Line: r.line + 1, Cause: err}
	}
}

func (r *Reader) takeLine(line []byte) error {
	if r.table == nil || r.line-r.table.line > maxTableLines {
		r.endTable()
	}
	switch {
	case hasBanner(line):
		return r.beginTable(string(banner.FindSubmatch(line)[1]))
	case r.table != nil && r.table.take(r.line, line):
	case r.found && spelling.IsDriverMessage(line):
		r.pending[r.line] = string(line)
	// Most of a job's own output is too long for a Unix time, and has no time of day.
	case len(line) > 0 && len(line) < 32, bytes.Count(line, []byte{':'}) >= 2:
		r.noteTime(line)
	}
	return nil
}

// noteTime looks for nvidia-smi's own date, which may follow a progress bar, or else the loop's.
func (r *Reader) noteTime(line []byte) {
	line = bytes.TrimRight(line, " \t\",;")
	ending := line[max(0, len(line)-len(time.ANSIC)):]
	if at, err := time.Parse(time.ANSIC, string(ending)); err == nil {
		r.stamp = at.Format(csvlog.TimeLayout)
		return
	}
	date := spelling.DateIn(line)
	if _, err := new(spelling.Dialect).Stamp(date); err == nil {
		r.stamp = string(date)
	}
}

func (r *Reader) beginTable(task string) error {
	r.task = cmp.Or(r.task, task)
	if task != "" && task != r.task {
		return fmt.Errorf("begins a table of task %s among those of task %s, which may or may not share their GPUs; "+
			"give each node's lines as a file, as grep '^ *%[1]s:' does", task, r.task)
	}
	r.endTable()
	r.table = &table{line: r.line, stamp: r.stamp, skipped: &r.Skipped, byIndex: map[string]*gpu{}}
	r.stamp = ""
	r.found = true
	return nil
}

// endTable writes the table that is open, if any, and all lines before the current one.
func (r *Reader) endTable() {
	if r.table != nil {
		r.table.dropUnfinished()
		r.addRows(r.table)
	}
	r.table = nil
	for ; r.written < r.line-1; r.written++ {
		r.out.WriteString(r.pending[r.written+1])
		r.out.WriteByte('\n')
	}
	clear(r.pending)
}

// addRows adds a table's rows, after a header if that has changed. A table that cannot be used has none.
func (r *Reader) addRows(t *table) {
	header := join("index", "pci.bus_id", "name", "fan.speed", "temperature.gpu", "power.draw", "power.limit",
		"utilization.gpu", "state", "memory.used", "memory.total")
	if r.byProcess {
		header = join(header, "pid", "process_name", "used_gpu_memory")
	}
	var stamp string
	switch {
	case t.stamp == "" && strings.HasPrefix(r.header, "timestamp"):
		r.Skipped.Add(t.line, errors.New("begins a table without the date that the others have"))
		return
	case r.byProcess && t.section == processSection:
		r.Skipped.Add(t.line, errors.New("begins a table whose list of processes is cut short"))
		return
	case t.stamp != "":
		header, stamp = join("timestamp", header), t.stamp+"\t"
	}
	if header != r.header {
		r.header, r.pending[t.line] = header, header
	}
	for _, g := range t.gpus {
		text := stamp + join(g.index, g.bus, g.name, g.readings, g.used, g.total)
		switch {
		case !r.byProcess:
			r.pending[g.line] = text
		case len(g.processes) == 0:
			r.pending[g.line] = join(text, "", "", "")
		default:
			for line, cells := range g.processes {
				r.pending[line] = join(text, cells)
			}
		}
	}
}
