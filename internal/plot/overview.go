package plot

import (
	"fmt"
	"slices"

	"gputrack/internal/stats"
)

// Overview is a whole run: a panel for each quantity, with the mean and the
// range of its series.
type Overview struct {
	Panels []*Figure // the first gives the heading, the time axis and the phases
	Marks  []Mark    // the most important first
}

// Mark is something that happened. Marks of one text share a row above the panels.
type Mark struct {
	Text     string // drawn in a bare figure too
	From, To int64  // Unix microseconds
}

// Up to mostLines series have a line each. More have a band that leaves out the
// odd ones, so that one idle GPU does not fill the panel.
const mostLines = 19

var seriesLine = ribbon{pen: 0.5, ink: envelopeInk}

func (o *Overview) plan() (plan, error) {
	return planStack(o.Panels, "the overview", func(c *stack) (chart, bool) {
		c.marks, c.paintData = c.markRows(o.Marks), paintSpread
		most := slices.MaxFunc(c.panels, func(a, b panel) int { return len(a.Series) - len(b.Series) })
		n, key := len(most.Series), []keyItem{{text: "mean", sample: lineSample(c.boldLine())}}
		if n > 1 {
			key[0].text += " of " + counted(n, most.noun())
			item := keyItem{text: "each " + most.noun(), sample: lineSample(seriesLine)}
			if n > mostLines {
				item = keyItem{text: fmt.Sprintf("middle %d%%", 100-2*oddPercent), sample: areaSample(envelopeInk)}
			}
			key = append(key, item)
		}
		// Where the panels' bands differ, each says what it has.
		text := c.rangeName()
		if slices.ContainsFunc(c.panels, func(p panel) bool { return p.rangeName() != text }) {
			text = "extremes"
			for i, p := range c.panels {
				c.panels[i].note = p.rangeName()
			}
		}
		key = append(key, keyItem{text: text, sample: areaSample(paleInk)})
		if c.marks != nil {
			key = append(key, keyItem{text: "findings", sample: paintMark})
		}
		return c.arrange(key)
	})
}

func paintSpread(p canvas, c panel, times timeAxis) {
	if len(c.Series) == 1 {
		t := c.newTrace(c.Series[0].Points, times)
		c.paintExtremes(p, t)
		c.paintMeans(p, c.area, t, c.boldLine(), c.fewReadings())
		return
	}
	columns := int(times.width / traceColumn)
	if c.Start == c.End {
		columns = 1
	}
	all, middle := c.pool(columns)
	t := columnTrace(all, times.width)
	c.paintExtremes(p, t)
	if len(c.Series) > mostLines {
		p.ribbon(columnTrace(middle, times.width).envelope(c.area, c.values, envelopeInk))
	} else {
		for _, s := range c.Series {
			c.paintMeans(p, c.area, c.newTrace(s.Points, times), seriesLine, false)
		}
	}
	c.paintMeans(p, c.area, t, c.boldLine(), false)
}

// paintExtremes edges the pale band, in which a lone spike would not show.
func (c panel) paintExtremes(p canvas, t trace) {
	p.ribbon(t.envelope(c.area, c.values, paleInk))
	p.ribbon(ribbon{t.ribs(c.area, c.values, func(s stats.Summary) (float64, float64) { return s.Max(), s.Max() }), 0.6, paleEdgeInk})
}

// A markRow is the marks of one text.
type markRow []Mark

func (f *Figure) markRows(marks []Mark) (rows []markRow) {
	const most = 5
	for _, m := range marks {
		if !f.shows(Point{From: m.From, To: m.To}) {
			continue
		}
		if i := slices.IndexFunc(rows, func(r markRow) bool { return r[0].Text == m.Text }); i >= 0 {
			rows[i] = append(rows[i], m)
		} else if len(rows) < most {
			rows = append(rows, markRow{m})
		}
	}
	return rows
}

func (s *sheet) markHeight() float64 { return 1.4 * s.em }

func paintMark(p canvas, b box) {
	p.fill(markInk, b)
	p.fill(warningInk, box{b.left, b.top, b.left + heavyRule, b.bottom}, box{b.left, b.bottom - heavyRule, b.right, b.bottom})
}

// paintMarks puts the text in the row's first mark if it fits, else beside it.
func (c *stack) paintMarks(p canvas, row markRow, area box) {
	const narrowest, padding = 1.5, 2
	place := func(m Mark) box {
		left := min(area.left+c.times.x(m.From), area.right-narrowest)
		return box{left, area.top, max(area.left+c.times.x(m.To), left+narrowest), area.bottom}
	}
	for _, m := range row {
		paintMark(p, place(m))
	}
	st, first := style{min(c.em, 7), false, textInk}, place(row[0])
	text := st.shorten(clean(row[0].Text), area.width()-2*padding)
	x, width := first.left, st.width(text)+2*padding
	if first.width() < width {
		if x = first.right; x+width > area.right {
			x = max(first.left-width, area.left)
		}
	}
	p.text(label{style: st, text: text, at: point{x + padding, area.top + 0.85*c.em}})
}
