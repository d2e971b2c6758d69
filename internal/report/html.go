package report

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"

	"gputrack/internal/analyze"
	"gputrack/internal/plot"
)

//go:embed page.html
var pageTemplate string

type page struct {
	Title, Notice, Methods string
	Summary                []fact
	Findings               []findingView
	Tables                 []table
	Sections               []section
	Recorded, Warnings     []string
}

// section is one recorded quantity.
type section struct {
	Title  string
	Wide   template.URL
	Narrow template.Srcset // the same figure, laid out for a phone
	Table  table
}

// WriteHTML writes the whole report as one page that needs no other file.
func WriteHTML(w io.Writer, r *Report) error {
	p := page{
		Title: cmp.Or(r.Title, "GPU usage report"), Methods: r.methods(), Summary: r.summary(), Findings: r.findingViews(),
		Tables: []table{r.mainTable(analyze.ByGPU)}, Recorded: r.recorded(), Warnings: r.Warnings,
	}
	if r.Simulated {
		p.Notice = simulatedNotice
	}
	if r.By != analyze.ByGPU {
		p.Tables = append(p.Tables, r.mainTable(r.By))
	}
	untitled := *r
	untitled.Title = ""
	for _, q := range AllQuantities() {
		s := section{Title: q.Label, Table: r.quantityTable(q)}
		if f, absent := untitled.Figure(q); absent == nil {
			wide, wideErr := embed(f, plot.Size{})
			narrow, narrowErr := embed(f, plot.Size{Width: phoneInches})
			if err := cmp.Or(wideErr, narrowErr); err != nil {
				return err
			}
			s.Wide, s.Narrow = template.URL(wide), template.Srcset(narrow)
		}
		if s.Wide != "" || s.Table.Groups != nil {
			p.Sections = append(p.Sections, s)
		}
	}
	t, err := template.New("page").Parse(pageTemplate)
	if err != nil {
		return err
	}
	return t.Execute(w, p)
}

const phoneInches = 3.6

// embed makes a figure an image rather than part of the page, so nothing in it can act.
func embed(f *plot.Figure, size plot.Size) (url string, err error) {
	var svg bytes.Buffer
	err = plot.Write(&svg, f, plot.SVG, size)
	return "data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg.Bytes()), err
}
