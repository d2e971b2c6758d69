package box

import (
	"bytes"
	"errors"
	"strconv"
	"strings"

	"gputrack/internal/csvlog"
	"gputrack/internal/reader/foreign/spelling"
)

// section is a part of a table. They come in this order.
type section int

const (
	gpuSection section = iota
	migSection
	processSection
	pastEnd
)

// table is one output of nvidia-smi, as far as it has been read.
type table struct {
	line    int    // of its banner
	stamp   string // empty if no date stood above it
	skipped *csvlog.Problems

	section    section
	gpus       []*gpu
	byIndex    map[string]*gpu
	unfinished *gpu // its second line is still to come
}

// gpu has what a table says of it as cells of a row. An empty one is unknown.
type gpu struct {
	line                       int
	index, bus, name, readings string
	used, total                string
	processes                  map[int]string // These are by the number of their line.

	instance          string // This is the latest GPU instance under MIG that was counted.
	migUsed, migTotal int    // These are summed over the instances.
}

var errTorn = errors.New("is a part of nvidia-smi's table that is cut short or torn by other output")

// take reports whether the line with this number belongs to the table.
// It goes by the line's shape, since widths and headings differ between drivers.
func (t *table) take(number int, line []byte) bool {
	first, last := bytes.IndexByte(line, '|'), bytes.LastIndexByte(line, '|')
	if first == last {
		if t.section == processSection && bytes.Contains(line, []byte("+--------")) {
			t.section = pastEnd
		}
		return false
	}
	inner := string(line[first+1 : last])
	boxes := strings.Split(inner, "|")
	words := strings.Fields(boxes[0])
	if len(words) == 0 {
		return false
	}
	switch numbered := isWhole(words[0]); {
	case words[0] == "Processes:":
		t.section = processSection
	case words[0] == "MIG" && len(words) == 2:
		t.section = migSection
	case t.section == processSection && numbered && len(words) >= 4:
		t.addProcess(number, strings.Fields(inner))
	case t.section == migSection && numbered && len(boxes) > 1 && len(words) == 4:
		t.addInstance(words[0], words[1], boxes[1])
	case t.section == gpuSection && len(boxes) == 3:
		return t.takeGPULine(number, boxes, words)
	default:
		return false
	}
	return true
}

// takeGPULine is given the three boxes of a line, and the words of the first. A GPU has two lines:
//
//	|   0  Tesla V100          On   | 00000000:1A:00.0 Off |                    0 |
//	| 35%   50C    P0   100W / 300W |   4010MiB / 16160MiB |     90%      Default |
func (t *table) takeGPULine(number int, boxes, words []string) bool {
	hasBusID := strings.Count(boxes[1], ":") == 2
	hasPower := len(words) > 3 && strings.Contains(boxes[0], " / ")
	switch {
	case isWhole(words[0]) && len(words) > 2 && hasBusID:
		t.dropUnfinished()
		name, bus := strings.Join(words[1:len(words)-1], " "), strings.Fields(boxes[1])[0]
		t.unfinished = &gpu{line: number, index: words[0], bus: bus, name: name, processes: map[int]string{}}
	case hasPower && t.unfinished != nil:
		t.unfinished.setReadings(number, boxes, words)
		t.gpus = append(t.gpus, t.unfinished)
		t.byIndex[t.unfinished.index] = t.unfinished
		t.unfinished = nil
	case hasPower && strings.Contains(boxes[1], "MiB /"):
		t.skipped.Add(number, errTorn)
	default:
		return false
	}
	return true
}

func (g *gpu) setReadings(number int, boxes, words []string) {
	g.line = number
	g.used, g.total = pair(boxes[1], "MiB")
	power, limit := pair(boxes[0], "W")
	util, _, _ := strings.Cut(strings.TrimSpace(boxes[2]), " ")
	var state string
	// One ERR! is a sensor's, and passes. A GPU that needs a reset has them all over.
	if spelling.SaysLost([]byte(strings.Join(boxes, "|"))) || strings.Count(boxes[0], "ERR!") > 2 {
		state = "GPU requires reset"
	}
	g.readings = join(reading(words[0], "%"), reading(words[1], "C"), power, limit, reading(util, "%"), state)
}

func (t *table) dropUnfinished() {
	if t.unfinished != nil {
		t.skipped.Add(t.unfinished.line, errTorn)
	}
	t.unfinished = nil
}

// addInstance sums the memory of MIG instances where the board's is hidden, as from a container.
// It counts a GPU instance once, though that has a line for each of its compute instances.
func (t *table) addInstance(index, instance, memoryBox string) {
	usedText, totalText := pair(memoryBox, "MiB")
	used, usedErr := strconv.Atoi(usedText)
	total, totalErr := strconv.Atoi(totalText)
	g := t.byIndex[index]
	isHidden := g != nil && (g.used == "" || g.instance != "")
	if isHidden && usedErr == nil && totalErr == nil && instance != g.instance {
		g.instance = instance
		g.migUsed += used
		g.migTotal += total
		g.used, g.total = strconv.Itoa(g.migUsed), strconv.Itoa(g.migTotal)
	}
}

// addProcess is given these words: the GPU, from driver R450 on its two
// instance ids, the PID, the type, the name, and the memory.
func (t *table) addProcess(number int, words []string) {
	pid := 1
	if isWhole(words[2]) || words[2] == "N/A" {
		pid = 3
	}
	name, memory := pid+2, len(words)-1
	if g := t.byIndex[words[0]]; g != nil && memory >= name {
		g.processes[number] = join(words[pid], strings.Join(words[name:memory], " "), reading(words[memory], "MiB"))
	}
}

// reading strips the unit from a number. Words such as N/A, ERR! or Not Supported are unknown.
func reading(word, unit string) string {
	if word == "" || !isWhole(word[:1]) {
		return ""
	}
	return strings.TrimSuffix(word, unit)
}

// pair reads the two sides of "... 100W / 165W".
func pair(box, unit string) (left, right string) {
	before, after, _ := strings.Cut(box, " / ")
	lastWord := before[strings.LastIndexByte(before, ' ')+1:]
	return reading(lastWord, unit), reading(strings.TrimSpace(after), unit)
}

func isWhole(word string) bool { return word != "" && strings.Trim(word, "0123456789") == "" }

// join parts cells by tabs. No cell needs quotes then, since all are made of a line's words.
func join(cells ...string) string { return strings.Join(cells, "\t") }
