package foreign

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gputrack/internal/csvlog"
	"gputrack/internal/reader/foreign/spelling"
)

// delimiters are tried in this order.
var delimiters = []byte{',', ';', '\t', csvlog.Blanks}

// header is one reading of the columns' names, from a line of the log or from --columns.
type header struct {
	csvlog.Header
	isMonitor bool  // The format is that of dmon or pmon.
	known     int   // This counts the names that the format has.
	err       error // This is about a known column that cannot be read, such as one in another unit.
}

// findHeader reads line with each delimiter and format, and returns the reading that
// knows the most names. It returns nil for a line that has a value among its cells.
func findHeader(line []byte) (best *header) {
	line = bytes.TrimPrefix(line, []byte("\ufeff"))
	text := bytes.TrimSpace(line)
	// A line with --query is the command, as "set -x" echoes it. One with two bars belongs to a box table.
	if len(text) == 0 || csvlog.IsDigit(text[0]) || bytes.Contains(text, []byte("--query")) || bytes.Count(text, []byte("|")) > 1 {
		return nil
	}
	var cells csvlog.Splitter
	for _, delimiter := range delimiters {
		names := cells.Split(line, delimiter)
		// Single blanks part only the names of dmon and pmon, after a #. Prose must not pass for a header.
		isMonitor := delimiter == csvlog.Blanks && text[0] == '#'
		if isMonitor {
			names = bytes.Fields(text[1:])
		} else if delimiter == csvlog.Blanks {
			names = splitAligned(text)
		}
		// A program's output has aligned headings too, but seldom with a dot or an underscore.
		mayBeProse := delimiter == csvlog.Blanks && !isMonitor && !bytes.ContainsAny(text, "._")
		if best != nil && (len(names) < 2 || mayBeProse) {
			continue
		}
		h := matchNames(names, isMonitor)
		if best == nil || h.known > best.known || best.known == 0 && len(names) > len(best.Columns) {
			h.Text, h.Delimiter = string(text), delimiter
			best = h
		}
	}
	if slices.ContainsFunc(best.Columns, func(c csvlog.Column) bool { return startsWithDigit([]byte(c.Name)) }) {
		return nil
	}
	return best
}

// matchNames finds the format that knows the most of these names. Those of dmon
// and pmon, such as "mem", mean other things in anybody else's table.
func matchNames[Text string | []byte](cells []Text, mayBeMonitor bool) (best *header) {
	names := make([]string, len(cells))
	for i, cell := range cells {
		names[i] = strings.TrimSpace(string(cell))
	}
	for _, f := range formats() {
		isRequired := func(name string) bool { return foldName(name) == f.requires }
		if f.requires != "" && !slices.ContainsFunc(names, isRequired) || f.isMonitor && !mayBeMonitor {
			continue
		}
		h := f.match(names)
		// Anybody's table may have a "metric" and a "value". Our companion logs have a Unix time too.
		isPossible := f.kind == csvlog.GPULog || h.HasRole(csvlog.RoleUnixTime)
		if best == nil || isPossible && h.known > best.known {
			best = h
		}
	}
	return best
}

// match reads names as this format's. A unit may follow a name, as in "Memory Used (MiB)".
func (f *format) match(names []string) *header {
	h := &header{isMonitor: f.isMonitor, Header: csvlog.Header{Kind: f.kind, Source: f.source, Skew: f.skew}}
	for _, name := range names {
		c, known := f.columns[foldName(name)]
		if at := strings.LastIndexAny(name, "[("); !known && at >= 0 {
			c, known = f.columns[foldName(name[:at])]
			if c.Role == csvlog.RoleNumber && !spelling.IsUnit(strings.Trim(name[at:], "[]()"), c.Unit) {
				h.err = fmt.Errorf("column %q is not in %s; convert it, or skip it with - in --columns", name, c.Unit)
			}
		}
		if known {
			h.known++
		}
		c.Name = name
		h.Columns = append(h.Columns, c)
	}
	return h
}

// measures reports whether the known names by themselves show that the rows tell how a GPU was used.
func (h *header) measures() bool {
	return slices.ContainsFunc(h.Columns, func(c csvlog.Column) bool {
		// Any table can have a "pid" or a "temperature_C". Only nvidia-smi's names have dots.
		isWeak := c.Metric != "" || c.Label == csvlog.LabelPID
		hasEvidence := h.namesGPU() || strings.Contains(c.Name, ".")
		return isReading(c) || isWeak && hasEvidence && h.namesLike(readingWord()) == nil
	})
}

func (h *header) namesGPU() bool { return slices.ContainsFunc(h.Columns, csvlog.Column.NamesGPU) }

// notReadings are the fields that are the same however a GPU is used.
var notReadings = []csvlog.Field{
	csvlog.Span, csvlog.Polls, csvlog.GPUMemoryTotal, csvlog.GPUMemoryReserved, csvlog.PowerLimit,
}

// isReading reports whether c tells how much a GPU was used.
func isReading(c csvlog.Column) bool {
	isUse := c.Role == csvlog.RoleNumber && c.Metric == "" && !slices.Contains(notReadings, c.Field)
	return isUse || c.Role == csvlog.RoleThrottleFlag || c.Role == csvlog.RoleThrottleSet
}

// givenHeader makes a header of --columns, with the delimiter that fits most lines of text.
func (g *guesser) givenHeader(text []byte) (*header, error) {
	names := g.options.Columns
	h := matchNames(names, true)
	for i, name := range names {
		// The list may mix the names of several formats. Only pmon's "mem" is known and yet ignored.
		if h.Columns[i].Role == csvlog.RoleIgnored && (name != "mem" || h.Source != pmonSource) {
			h.Columns[i] = columnOf(name)
			h.Columns[i].Name = name
		}
		if isReading(h.Columns[i]) && slices.Contains(names[:i], name) {
			return nil, errColumnPerGPU(name)
		}
	}
	isOfUse := func(c csvlog.Column) bool { return isReading(c) || c.Metric != "" || c.Label == csvlog.LabelPID }
	if !slices.ContainsFunc(h.Columns, isOfUse) {
		return nil, errors.New("cannot be read: --columns names no reading that the reader knows, such as power.draw")
	}
	most := -1
	for _, delimiter := range delimiters {
		trial := *h
		trial.Delimiter = delimiter
		layout, err := g.layoutOf(&trial)
		if err != nil {
			return nil, err
		}
		rows := g.takeSample(text, 0, layout).rows
		if delimiter == csvlog.Blanks {
			rows = slices.DeleteFunc(rows, isCSV)
		}
		if len(rows) > most {
			most, h.Delimiter = len(rows), delimiter
		}
	}
	return h, nil
}

// isCSV holds for the words of a line of nvidia-smi's query, which a wrong list of names may happen to fit.
func isCSV(row [][]byte) bool { return bytes.Contains(bytes.Join(row, []byte(" ")), []byte(", ")) }

// headerIn returns the header that line is, or nil unless that is understood.
// The given header stands in for one that the reader understands less well.
func (g *guesser) headerIn(line []byte) *header {
	h := findHeader(line)
	switch {
	case h == nil:
		return nil
	case g.first != nil && h.Text == g.first.Text:
		return new(*g.first)
	case g.given != nil && (h.known > 0 || g.first == nil) && h.givesWayTo(g.given):
		standIn := *g.given
		standIn.Text, standIn.Delimiter = h.Text, h.Delimiter
		return &standIn
	case h.measures():
		return h
	}
	return nil
}

// givesWayTo reports whether h has as many names as the given header, and is in doubt or reads fewer of them.
func (h *header) givesWayTo(given *header) bool {
	isWorse := !h.measures() || h.err != nil || h.namesLike(readingWord()) != nil
	for i, c := range h.Columns {
		if i >= len(given.Columns) && c.Name != "" {
			return false
		}
		isWorse = isWorse || i < len(given.Columns) && c.Role == csvlog.RoleIgnored && given.Columns[i].Role != c.Role
	}
	return isWorse && len(h.Columns) >= len(given.Columns)
}

// layoutOf prepares the reading of the rows below h.
func (g *guesser) layoutOf(h *header) (*csvlog.Layout, error) {
	table := h.Header
	table.Spelling = &g.dialect
	table.Columns = slices.Clone(h.Columns)
	// A spreadsheet cuts a process's name at its commas, and gives the header empty cells to match.
	for processColumn(table.Columns) >= 0 && table.Columns[len(table.Columns)-1] == (csvlog.Column{}) {
		table.Columns = table.Columns[:len(table.Columns)-1]
	}
	// Without a time stamp, a date or a time of day becomes it. Of both, the date does.
	for i := range table.Columns {
		switch c := &table.Columns[i]; {
		case c.Role != csvlog.RoleDate && c.Role != csvlog.RoleClock:
		case h.HasRole(csvlog.RoleStamp):
			c.Role = csvlog.RoleIgnored
		case c.Role == csvlog.RoleDate || !h.HasRole(csvlog.RoleDate):
			c.Role = csvlog.RoleStamp
		}
	}
	// A row's own time goes before that of a date line.
	table.Dated = table.Dated && !table.HasRole(csvlog.RoleStamp) && !table.HasRole(csvlog.RoleUnixTime)
	layout, err := csvlog.NewLayout(table, g.wanted)
	if err != nil || h.err != nil {
		return nil, fmt.Errorf("cannot be read: %w", errors.Join(err, h.err))
	}
	return layout, nil
}
