package otherlog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gputrack/internal/spelling"
)

// BoxTables turns what plain nvidia-smi prints into the CSV of its --query-gpu,
// and leaves out a job's own output. A row keeps the number of its line.
type BoxTables struct {
	ByProcess bool                        // give the list of processes rather than whole GPUs
	Skip      func(line int, cause error) // is told of the lines that are damaged
	Out       []byte                      // the CSV; the caller may take from its start
	Found     bool                        // a table has begun

	line, written int
	header        string
	stamp         string // for the next table
	task          string // what srun --label puts before each line
	table         boxTable
}

type boxTable struct {
	line     int // of its banner; 0 if none is open
	stamp    string
	section  string // the heading of its present part
	gpus     []*boxGPU
	headless *boxGPU // its second line is still to come
	rows     []boxRow
}

type boxRow struct {
	line int
	text string
}

type boxGPU struct {
	line                                 int
	index, bus, name, state              string
	fan, temperature, power, limit, util string
	used, total                          string
	instances                            map[string][2]int // used and total memory, by GPU instance
	processes                            []boxProcess
}

type boxProcess struct {
	line              int
	pid, name, memory string
}

// maxTableLines is how far below its banner a table may end.
const maxTableLines = 20_000

var (
	banner    = regexp.MustCompile(`(?m)^(?: *(\d+): )?.*\| *NVIDIA-SMI +\d`)
	tableTime = regexp.MustCompile(`[A-Z][a-z]{2} [A-Z][a-z]{2} +\d\d? \d\d:\d\d:\d\d \d{4}`)
	errTorn   = errors.New("is a part of nvidia-smi's table that is cut short or torn by other output")
)

// CountBoxRows estimates how many readings of a GPU the tables in text have.
func CountBoxRows(text []byte) int {
	if !bytes.Contains(text, []byte("NVIDIA-SMI ")) {
		return 0
	}
	return max(len(banner.FindAllIndex(text, -1)), bytes.Count(text, []byte("W / ")))
}

// Line takes in the next line.
func (b *BoxTables) Line(line []byte) error {
	if b.line++; b.table.line == 0 || b.line-b.table.line > maxTableLines {
		b.End()
	}
	first, last := bytes.IndexByte(line, '|'), bytes.LastIndexByte(line, '|')
	if bytes.Contains(line, []byte("NVIDIA-SMI ")) {
		if m := banner.FindSubmatch(line); m != nil {
			return b.begin(string(m[1]))
		}
	}
	switch t := &b.table; {
	case t.line > 0 && first < last && b.tableLine(string(line[first+1:last])):
	case t.section == "Processes:" && bytes.Contains(line, []byte("+--------")):
		t.section = "end"
	case b.Found && IsDriverMessage(line):
		t.rows = append(t.rows, boxRow{b.line, string(line)})
	case bytes.Count(line, []byte{':'}) >= 2 || len(line) < 32:
		b.noteTime(line)
	}
	return nil
}

// noteTime looks for nvidia-smi's own date, which may follow a progress bar, or else the loop's.
func (b *BoxTables) noteTime(line []byte) {
	line = spelling.Undecorate(line)
	if at := tableTime.Find(line[max(0, len(line)-len(time.ANSIC)):]); at != nil {
		line = at
	}
	if spelling.MayBeStamp(line) {
		if s, err := (spelling.Dialect{}).Stamp(line); err == nil {
			b.stamp = s.String()
		}
	}
}

func (b *BoxTables) begin(task string) error {
	if b.task = cmp.Or(b.task, task); task != "" && task != b.task {
		return fmt.Errorf("begins a table of task %s among those of task %s, which may or may not share their GPUs; give each node's lines as a file, as grep '^ *%[1]s:' does", task, b.task)
	}
	b.End()
	b.table, b.stamp, b.Found = boxTable{line: b.line, stamp: b.stamp}, "", true
	return nil
}

// tableLine goes by the shape of a line, since widths and headings differ between drivers.
func (b *BoxTables) tableLine(inner string) (known bool) {
	t, parts := &b.table, strings.Split(inner, "|")
	words := strings.Fields(parts[0])
	if len(words) == 0 {
		return false
	}
	switch numbered := isWhole(words[0]); {
	case words[0] == "Processes:", words[0] == "MIG" && len(words) == 2:
		t.section = words[0]
	case t.section == "Processes:" && numbered && len(words) >= 4:
		b.addProcess(strings.Fields(inner))
	case t.section == "MIG" && numbered && len(parts) > 1 && len(words) == 4:
		used, total := pair(parts[1], "MiB")
		if g := t.gpu(words[0]); g != nil && isWhole(used) && isWhole(total) {
			g.instances[words[1]] = [2]int{atoi(used), atoi(total)}
		}
	case t.section != "" || len(parts) != 3:
		return false
	case numbered && len(words) > 2 && strings.Count(parts[1], ":") == 2:
		b.dropHeadless()
		bus := strings.Fields(parts[1])[0]
		t.headless = &boxGPU{line: b.line, index: words[0], bus: bus, name: strings.Join(words[1:len(words)-1], " "), instances: map[string][2]int{}}
	case len(words) > 3 && strings.Contains(parts[0], " / ") && (t.headless != nil || strings.Contains(parts[1], "MiB /")):
		b.addReadings(inner, parts, words)
	default:
		return false
	}
	return true
}

func (b *BoxTables) addReadings(inner string, parts, words []string) {
	g := b.table.headless
	if b.table.headless = nil; g == nil {
		b.Skip(b.line, errTorn)
		return
	}
	g.line, g.fan, g.temperature, g.util = b.line, reading(words[0], "%"), reading(words[1], "C"), reading(strings.Fields(parts[2] + " -")[0], "%")
	g.power, g.limit = pair(parts[0], "W")
	g.used, g.total = pair(parts[1], "MiB")
	// One ERR! is a sensor's, and passes. A GPU that needs a reset has them all over.
	if SaysBroken([]byte(inner)) || strings.Count(parts[0], "ERR!") > 2 {
		g.state = "GPU requires reset"
	}
	b.table.gpus = append(b.table.gpus, g)
}

func (b *BoxTables) dropHeadless() {
	if g := b.table.headless; g != nil {
		b.Skip(g.line, errTorn)
	}
	b.table.headless = nil
}

// addProcess takes: GPU, from R450 on its two instance ids, PID, type, name, memory.
func (b *BoxTables) addProcess(words []string) {
	g, pid := b.table.gpu(words[0]), 1
	if isWhole(words[2]) || words[2] == "N/A" {
		pid = 3
	}
	last := len(words) - 1
	if !b.ByProcess || g == nil || last < pid+2 {
		return
	}
	g.processes = append(g.processes, boxProcess{b.line, words[pid], strings.Join(words[pid+2:last], " "), reading(words[last], "MiB")})
}

func (t *boxTable) gpu(index string) *boxGPU {
	if i := slices.IndexFunc(t.gpus, func(g *boxGPU) bool { return g.index == index }); i >= 0 {
		return t.gpus[i]
	}
	return nil
}

// reading strips the unit from a number. Words such as N/A, ERR! or Not Supported are unknown.
func reading(word, unit string) string {
	if word == "" || !isWhole(word[:1]) {
		return ""
	}
	return strings.TrimSuffix(word, unit)
}

// pair reads the two sides of "... 100W / 165W".
func pair(cell, unit string) (left, right string) {
	before, after, _ := strings.Cut(cell, " / ")
	return reading(before[strings.LastIndexByte(before, ' ')+1:], unit), reading(strings.TrimSpace(after), unit)
}

func isWhole(word string) bool { return word != "" && strings.Trim(word, "0123456789") == "" }

func atoi(word string) int {
	n, _ := strconv.Atoi(word)
	return n
}

// End writes the table that is open.
func (b *BoxTables) End() {
	b.dropHeadless()
	t := &b.table
	if t.line > 0 {
		b.addRows(t)
	}
	slices.SortStableFunc(t.rows, func(a, b boxRow) int { return cmp.Compare(a.line, b.line) })
	for _, row := range t.rows {
		b.padTo(row.line - 1)
		b.Out, b.written = append(append(b.Out, row.text...), '\n'), b.written+1
	}
	b.padTo(b.line - 1)
	*t = boxTable{}
}

func (b *BoxTables) padTo(line int) {
	for ; b.written < line; b.written++ {
		b.Out = append(b.Out, '\n')
	}
}

func (b *BoxTables) addRows(t *boxTable) {
	header := "index,pci.bus_id,name,fan.speed,temperature.gpu,power.draw,power.limit,utilization.gpu,memory.used,memory.total,state"
	if b.ByProcess {
		header += ",pid,process_name,used_gpu_memory"
	}
	stamp := ""
	if t.stamp != "" {
		header, stamp = "timestamp,"+header, t.stamp+","
	}
	switch {
	case t.stamp == "" && strings.HasPrefix(b.header, "timestamp"):
		b.Skip(t.line, errors.New("begins a table without the date that the others have"))
		return
	case b.ByProcess && t.section == "Processes:":
		b.Skip(t.line, errors.New("begins a table whose list of processes is cut short"))
		return
	case header != b.header:
		b.header, t.rows = header, append(t.rows, boxRow{t.line, header})
	}
	for _, g := range t.gpus {
		if g.used == "" && len(g.instances) > 0 { // a container sees its MIG instances only
			var used, total int
			for _, memory := range g.instances {
				used, total = used+memory[0], total+memory[1]
			}
			g.used, g.total = strconv.Itoa(used), strconv.Itoa(total)
		}
		row := stamp + csvCells(g.index, g.bus, g.name, g.fan, g.temperature, g.power, g.limit, g.util, g.used, g.total, g.state)
		if !b.ByProcess {
			t.rows = append(t.rows, boxRow{g.line, row})
		} else if g.processes == nil {
			t.rows = append(t.rows, boxRow{g.line, row + ",,,"})
		}
		for _, p := range g.processes {
			t.rows = append(t.rows, boxRow{p.line, row + "," + csvCells(p.pid, p.name, p.memory)})
		}
	}
}

func csvCells(cells ...string) string {
	for i, cell := range cells {
		if strings.ContainsAny(cell, `,"`) {
			cells[i] = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
	}
	return strings.Join(cells, ",")
}
