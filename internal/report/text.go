package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/rivo/uniseg"

	"gputrack/internal/safetext"
)

const columnGap = "  "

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
		fmt.Fprintln(&b, safetext.Line(sentence))
	}
	for _, f := range r.summary() {
		fmt.Fprintf(&b, "%-12s %s\n", f.Name+":", safetext.Line(f.Text))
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
	column := len(t.Labels)
	b.WriteString(strings.Repeat(" ", spanWidth(widths[:column])))
	for _, g := range t.Groups {
		group := widths[column : column+len(g.Heads)]
		group[0] += max(0, len(g.Name)-spanWidth(group)) + 1
		fmt.Fprintf(b, "%s%*s", columnGap, spanWidth(group), g.Name)
		column += len(group)
	}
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
		fmt.Fprintln(b, strings.Join(line, columnGap))
	}
}

func spanWidth(widths []int) int {
	total := len(columnGap) * (len(widths) - 1)
	for _, width := range widths {
		total += width
	}
	return total
}
