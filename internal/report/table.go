package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"gputrack/internal/analyze"
	"gputrack/internal/csvlog"
	"gputrack/internal/stats"
	"gputrack/internal/words"
)

// table is what text, Markdown, LaTeX and HTML each lay out in their own way.
type table struct {
	Caption string
	Labels  []string // the heads of the columns of names
	Groups  []columnGroup
	Rows    []tableRow
}

// columnGroup is a quantity and its statistics.
type columnGroup struct {
	Name  string // as the log calls it
	Title string // for a paper
	Heads []string
}

type tableRow struct {
	Labels []string
	Short  []string // the labels, with UUIDs cut short
	Cells  []string
	values []float64
}

var spreadHeads = []string{"max", "mean", "std"}

func spreadOf(s stats.Summary) []float64 { return []float64{s.Max(), s.Mean(), s.Std()} }

// subject is a GPU or a group as a row of any table.
type subject struct {
	labels, short []string
	*analyze.Figures
	hours float64
}

func (r *Report) subjects(by analyze.Grouping) (heads []string, subjects []subject) {
	if by == analyze.ByGPU {
		heads = []string{csvlog.ColGPUUUID}
		if slices.ContainsFunc(r.GPUs, func(g *analyze.GPU) bool { return g.Log != "" }) {
			heads = []string{"gpu"}
		}
		withHost := len(r.hosts()) > 1
		for _, g := range r.GPUs {
			s := subject{labels: []string{g.Name}, short: []string{g.Short}, Figures: &g.Figures}
			if withHost {
				s.labels, s.short = append(s.labels, g.Host), append(s.short, g.Host)
			}
			subjects = append(subjects, s)
		}
		if withHost {
			heads = append(heads, "host")
		}
		return heads, subjects
	}
	heads = []string{string(by)}
	if by == analyze.ByProcess {
		heads = []string{"gpu", "pid", "process"}
	}
	for i := range r.Groups {
		g := r.Groups[i]
		s := subject{labels: []string{cmp.Or(g.Name, "(none)")}, Figures: &g.Figures, hours: g.Hours}
		if s.short = s.labels; by == analyze.ByProcess {
			s.labels = []string{g.GPUs[0].Name, strconv.Itoa(g.PID), g.Process}
			s.short = []string{g.GPUs[0].Short, strconv.Itoa(g.PID), g.Process}
		}
		subjects = append(subjects, s)
	}
	return heads, subjects
}

// addColumns appends a quantity to every row.
func (t *table) addColumns(group columnGroup, subjects []subject, values func(subject) []float64) {
	t.Groups = append(t.Groups, group)
	for i, s := range subjects {
		t.Rows[i].values = append(t.Rows[i].values, values(s)...)
	}
}

func newTable(caption string, heads []string, subjects []subject) table {
	t := table{Caption: caption, Labels: heads}
	for _, s := range subjects {
		t.Rows = append(t.Rows, tableRow{Labels: s.labels, Short: s.short})
	}
	return t
}

// mainTable has memory, power and energy.
func (r *Report) mainTable(by analyze.Grouping) table {
	heads, subjects := r.subjects(by)
	noun := string(by)
	if by == analyze.ByGPU {
		noun = "GPU"
	}
	t := newTable("Power, memory and energy by "+noun, heads, subjects)
	if by == analyze.ByProcess {
		t.Caption = "Memory by process"
	} else {
		t.addColumns(columnGroup{csvlog.ColUsedPower, "Power (W)", spreadHeads}, subjects, func(s subject) []float64 { return spreadOf(s.Power) })
	}
	t.addColumns(columnGroup{csvlog.ColUsedMemory, "Memory (MiB)", spreadHeads}, subjects, func(s subject) []float64 { return spreadOf(s.Memory) })
	if by != analyze.ByProcess {
		t.addColumns(columnGroup{"energy", "Energy", []string{"Wh"}}, subjects, func(s subject) []float64 { return []float64{s.Usage.WattHours()} })
	}
	if by == analyze.ByPhase {
		t.addColumns(columnGroup{"time", "Time", []string{"s"}}, subjects, func(s subject) []float64 { return []float64{s.hours * 3600} })
	} else if by != analyze.ByGPU && by != analyze.ByProcess {
		t.addColumns(columnGroup{"GPU-hours", "GPU-hours", []string{"recorded", "in use"}}, subjects,
			func(s subject) []float64 { return []float64{s.Usage.Hours(), s.Usage.HoursInUse()} })
	}
	return t.spelled()
}

// quantityTable has no groups if there is nothing to say of q.
func (r *Report) quantityTable(q Quantity) table {
	if q.Name == network.Name {
		return r.portTable()
	}
	heads, subjects := r.subjects(r.By)
	t, title := newTable(q.Label, heads, subjects), q.Label+" ("+q.Unit+")"
	if q.Name == util.Name {
		// A row has only the mean of its span's utilisation, so the peak is not known.
		t.addColumns(columnGroup{csvlog.ColUtil, title, []string{"mean"}}, subjects, func(s subject) []float64 { return []float64{s.Util.Mean()} })
	} else if i := r.metricIndex(q); i >= 0 {
		t.addColumns(columnGroup{q.Metric.Column, title, spreadHeads}, subjects, func(s subject) []float64 { return spreadOf(s.Metric(i)) })
	}
	known := func(row tableRow) bool { return len(row.values) > 0 && !math.IsNaN(row.values[0]) }
	if !slices.ContainsFunc(t.Rows, known) {
		return table{}
	}
	return t.spelled()
}

func (r *Report) portTable() table {
	if len(r.Ports) == 0 {
		return table{}
	}
	rates := []string{"max", "mean"}
	t := table{Caption: network.Label, Labels: []string{"host", "port"}, Groups: []columnGroup{
		{"total_GB", "Total (GB)", []string{"sent", "received"}}, {"sent_MB_per_s", "Sent (MB/s)", rates}, {"received_MB_per_s", "Received (MB/s)", rates},
	}}
	for _, p := range r.Ports {
		labels := []string{p.Host, p.Name}
		t.Rows = append(t.Rows, tableRow{Labels: labels, Short: labels, values: []float64{
			p.Sent.Total() / 1e9, p.Received.Total() / 1e9, p.Sent.Rate.Max(), p.Sent.Rate.Mean(), p.Received.Rate.Max(), p.Received.Rate.Mean(),
		}})
	}
	return t.spelled()
}

// tables lists the main table and one for each further quantity that was asked for.
func (r *Report) tables() []table {
	tables := []table{r.mainTable(r.By)}
	for _, q := range r.Quantities {
		if t := r.quantityTable(q); t.Groups != nil {
			tables = append(tables, t)
		}
	}
	return tables
}

// spelled fills in the cells. A column has two decimals, none if all its
// values are whole, and more where two would turn a value into 0.
func (t table) spelled() table {
	heads := t.heads()
	for column, head := range heads {
		decimals := 0
		if head == "mean" || head == "std" || slices.ContainsFunc(t.Rows, func(row tableRow) bool {
			return math.Abs(row.values[column]-math.Round(row.values[column])) > 1e-6
		}) {
			decimals = 2
		}
		for i, row := range t.Rows {
			value := row.values[column]
			cell := strconv.FormatFloat(value, 'f', decimals, 64)
			if math.IsNaN(value) || value > 1e-6 && value < 0.1 && head != "std" {
				cell = words.Number(value)
			}
			t.Rows[i].Cells = append(row.Cells, cell)
		}
	}
	return t
}

func (t table) heads() (heads []string) {
	for _, g := range t.Groups {
		heads = append(heads, g.Heads...)
	}
	return heads
}

// Titles are the heads of the columns of names, as a paper would have them.
func (t table) Titles() (titles []string) {
	for _, label := range t.Labels {
		switch label {
		case csvlog.ColGPUUUID, "gpu":
			titles = append(titles, "GPU")
		case "pid":
			titles = append(titles, "PID")
		default:
			titles = append(titles, strings.ToUpper(label[:1])+label[1:])
		}
	}
	return titles
}
