package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"gputrack/internal/safetext"
)

const columnGap, textWidth = "  ", 120

func writeText(w io.Writer, r *Report) error {
	var b strings.Builder
	if r.Title != "" {
		fmt.Fprintf(&b, "%s\n\n", safetext.Line(r.Title))
	}
	for _, t := range r.tables() {
		writeTextTable(&b, t)
		b.WriteByte('\n')
	}
	if r.Simulated {
		fmt.Fprintln(&b, simulatedNotice)
	}
	for _, sentence := range r.recorded() {
		if r.Study == nil {
			fmt.Fprintln(&b, safetext.Line(sentence))
		}
	}
	for _, f := range r.summary() {
		fmt.Fprintf(&b, "%-12s %s\n", f.Name+":", safetext.Line(f.text()))
	}
	if len(r.Findings) > 0 {
		b.WriteString("\nFindings:\n")
	}
	for _, f := range r.findingViews() {
		fmt.Fprintf(&b, "- %s: %s\n  %s\n", f.Kind, f.Message, strings.TrimSpace(f.Detail+" "+f.Advice))
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// writeTextTable puts each quantity's name above its statistics, which text/tabwriter cannot do.
func writeTextTable(b *strings.Builder, t table) {
	lines := [][]string{append(append([]string{}, t.Labels...), t.heads()...)}
	for _, row := range t.Rows {
		lines = append(lines, append(append([]string{}, row.Labels...), row.Cells...))
	}
	widths := make([]int, len(lines[0]))
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], uniseg.StringWidth(cell))
		}
	}
	column, names := len(t.Labels), ""
	for _, g := range t.Groups {
		group := widths[column : column+len(g.Heads)]
		group[0] += max(0, len(g.Name)-spanWidth(group))
		if len(group) > 1 {
			group[0]++
		}
		names += fmt.Sprintf("%s%*s", columnGap, spanWidth(group), g.Name)
		column += len(group)
	}
	// A long host name gives way, since the UUID beside it tells the GPU.
	if i := slices.Index(t.Labels, placeHead); i >= 0 {
		widths[i] = max(widths[i]-max(spanWidth(widths)-textWidth, 0), len(placeHead))
		for _, line := range lines {
			line[i] = shortened(line[i], func(name string) bool { return uniseg.StringWidth(name) <= widths[i] })
		}
	}
	b.WriteString(strings.Repeat(" ", spanWidth(widths[:len(t.Labels)])) + names)
	b.WriteByte('\n')
	for _, line := range lines {
		for i, cell := range line {
			padding := strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell))
			if i < len(t.Labels) {
				line[i] = cell + padding
			} else {
				line[i] = padding + cell
			}
		}
		fmt.Fprintln(b, strings.TrimRight(strings.Join(line, columnGap), " "))
	}
}

func spanWidth(widths []int) int {
	total := len(columnGap) * (len(widths) - 1)
	for _, width := range widths {
		total += width
	}
	return total
}

// shortened drops the domain from a host:index, and then the start of a name, since its number is at the end.
func shortened(name string, fits func(string) bool) string {
	if dot, colon := strings.Index(name, "."), strings.LastIndex(name, ":"); !fits(name) && 0 < dot && dot < colon {
		name = name[:dot] + name[colon:]
	}
	for rest := []rune(name); !fits(name); rest = rest[1:] {
		name = "…" + string(rest[1:])
	}
	return name
}
