package report

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"gputrack/internal/safetext"
)

// The brackets are in braces so that a name cannot become the argument of a \\ or \item before it.
var latexSymbols = map[rune]string{
	'\\': `\textbackslash{}`, '{': `\{`, '}': `\}`, '$': `\$`, '&': `\&`, '#': `\#`, '%': `\%`, '_': `\_`,
	'^': `\textasciicircum{}`, '~': `\textasciitilde{}`, '<': `\textless{}`, '>': `\textgreater{}`, '|': `\textbar{}`,
	'[': `{[}`, ']': `{]}`, '*': `{*}`, '"': `\texttt{"}`, '`': `\textasciigrave{}`, '×': `$\times$`, '°': `$^\circ$`,
}

// latexText spells out what pdflatex's default fonts lack, so that the table always compiles.
func latexText(s string) string {
	var b strings.Builder
	s = safetext.Line(s)
	for i, r := range s {
		switch symbol, special := latexSymbols[r]; {
		case special:
			b.WriteString(symbol)
		case strings.HasPrefix(s[i:], "--"):
			b.WriteString("-{}")
		case r <= unicode.MaxASCII || r <= unicode.MaxLatin1 && unicode.IsLetter(r) && !strings.ContainsRune("ÐðÞþ", r):
			b.WriteRune(r)
		default:
			fmt.Fprintf(&b, "{[}%U{]}", r)
		}
	}
	return b.String()
}

func writeLaTeX(w io.Writer, r *Report) error {
	var b strings.Builder
	b.WriteString("% Needs \\usepackage{booktabs}.\n")
	for _, t := range r.tables() {
		if r.Title != "" {
			t.Caption = r.Title + ": " + t.Caption
		}
		if r.Simulated {
			t.Caption += " (simulated data)"
		}
		writeLaTeXTable(&b, t)
	}
	b.WriteString("\\begin{description}\n")
	for _, f := range r.summary() {
		fmt.Fprintf(&b, "\\item[%s] %s\n", f.Name, latexText(f.Text))
	}
	for _, f := range r.findingViews() {
		fmt.Fprintf(&b, "\\item[Finding: %s] %s\n", latexText(f.Kind), latexText(f.Message+" "+f.Detail+" "+f.Advice))
	}
	b.WriteString("\\end{description}\n")
	_, err := io.WriteString(w, b.String())
	return err
}

// latexRowsPerTable fit a page; a float cannot break across two.
const latexRowsPerTable = 40

func writeLaTeXTable(b *strings.Builder, t table) {
	line := func(labels, cells []string) {
		var all []string
		for _, cell := range append(append([]string{}, labels...), cells...) {
			all = append(all, latexText(cell))
		}
		fmt.Fprintf(b, "%s \\\\\n", strings.Join(all, " & "))
	}
	for first := 0; first == 0 || first < len(t.Rows); first += latexRowsPerTable {
		caption := t.Caption
		if first > 0 {
			caption += ", continued"
		}
		fmt.Fprintf(b, "\\begin{table}[htbp]\n\\centering\\footnotesize\\setlength{\\tabcolsep}{4pt}\n\\caption{%s.}\n", latexText(caption))
		fmt.Fprintf(b, "\\begin{tabular}{%s%s}\n\\toprule\n", strings.Repeat("l", len(t.Labels)), strings.Repeat("r", len(t.heads())))
		b.WriteString(strings.Repeat("& ", len(t.Labels)-1))
		column, rules := len(t.Labels), ""
		for _, g := range t.Groups {
			fmt.Fprintf(b, "& \\multicolumn{%d}{c}{%s} ", len(g.Heads), latexText(g.Title))
			rules += fmt.Sprintf("\\cmidrule(l){%d-%d}", column+1, column+len(g.Heads))
			column += len(g.Heads)
		}
		fmt.Fprintf(b, "\\\\\n%s\n", rules)
		line(t.Titles(), t.heads())
		b.WriteString("\\midrule\n")
		for _, row := range t.Rows[first:min(len(t.Rows), first+latexRowsPerTable)] {
			line(row.Short, row.Cells)
		}
		b.WriteString("\\bottomrule\n\\end{tabular}\n\\end{table}\n")
	}
}
