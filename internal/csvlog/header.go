package csvlog

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// blanks stands for any run of spaces as a delimiter.
const blanks = ' '

// delimiters are tried in this order.
const delimiters = ",;\t "

// header is a line that names the columns.
type header struct {
	text      string
	delimiter byte
	*format
	columns []column
	known   int   // how many of the names are in the format's table
	err     error // a known column that cannot be read, such as one in another unit
}

// measures reports whether rows under this header are about a GPU. Any table
// can have a "pid" or a "temperature_C"; nvidia-smi's names have dots.
func (h *header) measures() bool {
	namesGPU := slices.ContainsFunc(h.columns, func(c column) bool { return c.role == roleLabel && c.label <= labelBusID })
	return slices.ContainsFunc(h.columns, func(c column) bool {
		switch {
		case c.role == roleLabel:
			return c.label == labelPID && namesGPU
		case c.metric != "":
			return namesGPU || strings.Contains(c.name, ".")
		}
		return c.role == roleNumber && c.field != Span && c.field != Polls || c.role == roleThrottleFlag || c.role == roleThrottleSet
	})
}

var retypedName = regexp.MustCompile(`(?i)^[^.]*(mem|pow|watt|util|time|date)[^.]*$`)

// retyped lists the unknown names that look like someone's own for a quantity of ours.
func (h *header) retyped() (names []string) {
	for _, c := range h.columns {
		if c.role == ignored && h.delimiter != blanks && retypedName.MatchString(c.name) {
			names = append(names, c.name)
		}
	}
	return names
}

func (h *header) has(r role) bool {
	return slices.ContainsFunc(h.columns, func(c column) bool { return c.role == r })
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
		if h := matchNames(cells.split([]byte(names), delimiter)); h != nil && (best == nil || h.known > best.known) {
			h.text, h.delimiter = text, delimiter
			best = h
		}
	}
	return best
}

var nameAndUnit = regexp.MustCompile(`^(.*?)\s*[\[(]\s*([^\[\]()]*?)\s*[\])]$`)

// matchNames finds the format that knows the most of these names.
func matchNames(cells [][]byte) *header {
	type spelling struct{ name, whole, bare, unit string }
	names := make([]spelling, len(cells))
	for i, cell := range cells {
		name := strings.TrimSpace(string(cell))
		names[i] = spelling{name: name, whole: foldName(name)}
		if m := nameAndUnit.FindStringSubmatch(name); m != nil {
			names[i].bare, names[i].unit = foldName(m[1]), m[2]
		}
	}
	var best *header
	for _, f := range formats() {
		if f.requires != "" && !slices.ContainsFunc(names, func(n spelling) bool { return n.whole == f.requires }) {
			continue
		}
		h := header{format: &f, columns: make([]column, len(names))}
		for i, n := range names {
			c, ok := f.names[n.whole]
			if !ok {
				c, ok = f.names[n.bare]
				if ok && c.role == roleNumber && !c.takesUnit(n.unit) {
					h.err = fmt.Errorf("column %q is not in %s, the unit that the reader knows it in", n.name, c.unit)
				}
			}
			if c.name = n.name; ok {
				h.known++
			}
			h.columns[i] = c
		}
		if h.known > 0 && (best == nil || h.known > best.known) {
			best = &h
		}
	}
	return best
}
