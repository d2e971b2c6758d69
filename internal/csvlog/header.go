package csvlog

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gputrack/internal/spelling"
)

// blanks stands for any run of spaces as a delimiter.
const blanks = ' '

// delimiters are tried in this order.
const delimiters = ",;\t "

// header names the columns: it is a line of the log, or what --columns gives.
type header struct {
	text      string
	delimiter byte
	*format
	columns []column
	known   int     // how many of the names are in the format's table
	err     error   // a known column that cannot be read, such as one in another unit
	given   *header // by --columns, for the headers further down
	dated   bool    // a line from date(1) stands before each round
}

// measures reports whether rows under this header tell how a GPU was used.
func (h *header) measures() bool {
	has := func(is func(column) bool) bool { return slices.ContainsFunc(h.columns, is) }
	if has(column.isReading) {
		return true
	}
	// Any table can have a "pid", a "gpu" or a "temperature_C"; nvidia-smi's names have dots.
	if h.retyped() != nil || h.Requires == "gpu" && h.delimiter != blanks {
		return false
	}
	namesGPU := has(column.namesGPU)
	return has(func(c column) bool {
		return c.role == roleLabel && c.label == labelPID && namesGPU || c.metric != "" && (namesGPU || strings.Contains(c.name, "."))
	})
}

var retypedName = regexp.MustCompile(`(?i)^([^.]*(mem|vram|pow|pwr|watt|util|time|date)[^.]*|(gpu|device)[ _]?(id|idx|index)?)$`)

// retyped lists the unknown names that look like someone's own for a column of ours.
func (h *header) retyped() (names []string) {
	for _, c := range h.columns {
		// Outside dmon's own table, its "mem" is likelier to be memory than a share of time.
		_, known := h.byName[foldName(c.name)]
		if (!known && c.role == ignored || strings.EqualFold(c.name, "mem")) && h.delimiter != blanks && retypedName.MatchString(c.name) {
			names = append(names, c.name)
		}
	}
	return names
}

func (h *header) names() (names []string) {
	for _, c := range h.columns {
		names = append(names, c.name)
	}
	return names
}

func (h *header) has(r role) bool {
	return slices.ContainsFunc(h.columns, func(c column) bool { return c.role == r })
}

// headerIn returns the header that line is, or nil. The given one wins over a
// line that is not understood in a place where the given one is.
func headerIn(line []byte, given *header) *header {
	h := findHeader(line)
	if h == nil {
		return nil
	}
	if h.given = given; given != nil {
		partly := !h.measures() || h.err != nil || h.retyped() != nil
		for i := range min(len(h.columns), len(given.columns)) {
			partly = partly || h.columns[i].role == ignored && given.columns[i].role != ignored
		}
		if standIn := given.over(line); partly && standIn != nil {
			return standIn
		}
	}
	if !h.measures() {
		return nil
	}
	return h
}

// over returns h as standing for line, if that is a header with as many names.
func (h *header) over(line []byte) *header {
	var cells splitter
	text := strings.TrimSpace(strings.TrimPrefix(string(line), "\ufeff"))
	for _, delimiter := range []byte(delimiters) {
		names := trimCells(cells.split([]byte(strings.TrimPrefix(text, "#")), delimiter), len(h.columns))
		isValue := func(cell []byte) bool {
			return startsWithDigit(cell) || len(cell) > 0 && spelling.IsMissing(bytes.TrimSpace(cell))
		}
		if len(names) == len(h.columns) && !isBlank(line) && !slices.ContainsFunc(names, isValue) && dateIn(line) == nil &&
			(delimiter != blanks || h.delimiter == blanks) {
			standIn := *h
			standIn.text, standIn.delimiter, standIn.columns = text, delimiter, slices.Clone(h.columns)
			return &standIn
		}
	}
	return nil
}

// givenHeader makes a header of --columns, with the delimiter that fits most lines of text.
func givenHeader(names []string, text []byte) (*header, error) {
	if names == nil {
		return nil, nil
	}
	h := matchNames(names)
	if h == nil {
		h = &header{format: &formats()[0], columns: make([]column, len(names))}
	}
	// The names of nvidia-smi's query, dmon and pmon may be mixed.
	for i, name := range names {
		for _, f := range formats() {
			if _, known := h.byName[foldName(name)]; !known && h.columns[i].role == ignored && f.kind == GPULog && f.Requires != "pid" {
				h.columns[i] = f.byName[foldName(name)]
			}
		}
		h.columns[i].name = name
	}
	if h.given, h.delimiter = h, blanks; !h.measures() {
		return nil, errors.New("cannot be read: --columns names nothing that the reader knows, such as memory.used or power.draw")
	}
	var cells splitter
	most := -1
	for _, delimiter := range []byte(delimiters) {
		fitting := 0
		for line := range bytes.Lines(text) {
			count := len(trimCells(cells.split(line, delimiter), len(names)))
			if delimiter == blanks && bytes.Contains(line, []byte(", ")) {
				continue
			}
			if count == len(names) || count > len(names) && h.columns[len(names)-1].label == labelProcess {
				fitting++
			}
		}
		if fitting > most {
			most, h.delimiter = fitting, delimiter
		}
	}
	// Between blanks, a time stamp is two cells.
	if stamp := slices.IndexFunc(h.columns, func(c column) bool { return c.role == roleStamp }); most == 0 && stamp >= 0 {
		if split, _ := givenHeader(slices.Concat(names[:stamp], []string{"date", "time"}, names[stamp+1:]), text); split != nil && split.delimiter == blanks {
			return split, nil
		}
	}
	return h, nil
}

// findHeader reads line with each delimiter and format, and returns the
// reading that knows the most names, or nil if none knows any.
func findHeader(line []byte) *header {
	if bytes.Contains(line, []byte("--query")) {
		return nil // the command, as "set -x" echoes it
	}
	var best *header
	var cells splitter
	text := strings.TrimSpace(strings.TrimPrefix(string(line), "\ufeff"))
	for _, delimiter := range []byte(delimiters) {
		names := strings.TrimPrefix(string(line), "\ufeff")
		if delimiter == blanks {
			// Only dmon and pmon use blanks; prose must not pass for their header.
			var marked bool
			if names, marked = strings.CutPrefix(text, "#"); !marked {
				continue
			}
		}
		if h := matchNames(stringsOf(cells.split([]byte(names), delimiter))); h != nil && (best == nil || h.known > best.known) {
			h.text, h.delimiter = text, delimiter
			best = h
		}
	}
	return best
}

var nameAndUnit = regexp.MustCompile(`^(.*?)\s*[\[(]\s*([^\[\]()]*?)\s*[\])]$`)

// matchNames finds the format that knows the most of these names.
func matchNames(cells []string) *header {
	type cellName struct{ name, whole, bare, unit string }
	names := make([]cellName, len(cells))
	for i, cell := range cells {
		name := strings.TrimSpace(cell)
		names[i] = cellName{name: name, whole: foldName(name)}
		if !strings.ContainsAny(name, "[(") {
			continue
		}
		if m := nameAndUnit.FindStringSubmatch(name); m != nil {
			names[i].bare, names[i].unit = foldName(m[1]), m[2]
		}
	}
	var best *header
	for _, f := range formats() {
		if f.Requires != "" && !slices.ContainsFunc(names, func(n cellName) bool { return n.whole == f.Requires }) {
			continue
		}
		h := header{format: &f, columns: make([]column, len(names))}
		for i, n := range names {
			c, ok := f.byName[n.whole]
			if !ok {
				c, ok = f.byName[n.bare]
				if ok && c.role == roleNumber && !spelling.IsUnit(n.unit, c.unit) {
					h.err = fmt.Errorf("column %q is not in %s, the unit that the reader knows it in", n.name, c.unit)
				}
			}
			if c.name = n.name; ok {
				h.known++
			}
			h.columns[i] = c
		}
		// A companion log has only columns of our own, which a table of metric and value has not.
		if h.known > 0 && (best == nil || h.known > best.known) && (f.kind == GPULog || h.has(roleUnixTime)) {
			best = &h
		}
	}
	return best
}
