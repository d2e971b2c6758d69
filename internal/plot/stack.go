package plot

import (
	"errors"
	"math"
	"slices"
)

// A stack is a panel for each of several quantities, on one time axis.
type stack struct {
	timeSheet // of the first panel
	panels    []panel
	marks     []markRow
	times     timeAxis
	paintData func(canvas, panel, timeAxis)
}

type panel struct {
	timeSheet
	area  box
	ticks []float64
	note  string // beside its name
}

// planStack gives all panels the heading, times and phases of the first.
func planStack(figures []*Figure, what string, place func(*stack) (chart, bool)) (plan, error) {
	if len(figures) == 0 {
		return plan{}, errors.New("nothing to plot")
	}
	first, alike := figures[0], make([]*Figure, len(figures))
	for i, f := range figures {
		g := *first
		g.Quantity, g.Unit, g.LimitName, g.RangeName, g.Noun, g.Series = f.Quantity, f.Unit, f.LimitName, f.RangeName, f.Noun, f.Series
		if err := g.check(); err != nil {
			return plan{}, err
		}
		alike[i] = g.anonymousIfBare()
	}
	return plan{first.heading(), what, pageWidth, func(s *sheet) (chart, bool) {
		c := new(stack)
		for _, f := range alike {
			c.panels = append(c.panels, panel{timeSheet: s.showing(f)})
		}
		c.timeSheet = c.panels[0].timeSheet
		return place(c)
	}}, nil
}

func (c *stack) arrange(key []keyItem) (chart, bool) {
	c.addKey(slices.Concat(key, c.phaseKey()))
	count, nameHeight := float64(len(c.panels)), 1.9*c.em
	top := c.top + c.rulerHeight() + float64(len(c.marks))*c.markHeight() - 0.5*c.em
	if c.height == 0 {
		each := max(0.22*c.width, 9*c.em) / math.Sqrt(count)
		c.height = math.Ceil(top + count*(nameHeight+each) + c.timeAxisHeight())
	}
	pitch := (c.height - top - c.timeAxisHeight()) / count
	height := pitch - nameHeight
	if height < 2*c.em+(c.em-smallestType) {
		return nil, false
	}
	numbers := 0.0
	for i := range c.panels {
		p := &c.panels[i]
		p.ticks = p.values.ticks(height, max(1.3*c.em, height/5.5))
		numbers = max(numbers, p.widestNumber(p.ticks))
	}
	for i := range c.panels {
		y := top + float64(i)*pitch + nameHeight
		c.panels[i].area = box{c.margin + numbers + tickRoom, y, c.width - c.margin, y + height}
	}
	width := c.panels[0].area.width()
	if width < c.narrowestPanel() {
		return nil, false
	}
	c.times = c.newTimeAxis(width)
	return c, true
}

func (c *stack) paint(p canvas) {
	ruler, first := c.newPhaseRuler(c.times), c.panels[0].area
	c.paintRuler(p, ruler, first.left, first.right)
	for i, row := range c.marks {
		top := c.top + c.rulerHeight() + float64(i)*c.markHeight()
		c.paintMarks(p, row, box{first.left, top, first.right, top + 1.2*c.em})
	}
	for i, panel := range c.panels {
		panel.paintName(p)
		panel.paintValueTicks(p, panel.area, panel.ticks, true)
		panel.paintTimeTicks(p, panel.area, c.times, i == len(c.panels)-1)
		if !slices.ContainsFunc(panel.Series, func(s Series) bool { return slices.ContainsFunc(s.Points, panel.shows) }) {
			panel.paintGrid(p, panel.area, nil)
			panel.paintNoData(p, panel.area)
			continue
		}
		panel.paintGrid(p, panel.area, panel.ticks)
		c.paintData(p, panel, c.times)
		p.fill(phaseInk, verticals(panel.area, ruler.lines)...)
		panel.paintGrid(p, panel.area, nil)
		panel.paintLimits(p, panel.area)
	}
	c.paintTimeTitle(p, c.times, first.left, first.right)
	c.paintHeading(p)
}

// paintName writes the quantity above a panel and, where there is room, its limit and note.
func (c panel) paintName(p canvas) {
	left, right, baseline := c.area.left, c.area.right, c.area.top-0.4*c.em
	name := c.bold().shorten(c.values.title(c.Quantity), c.area.width())
	p.text(label{style: c.bold(), text: name, at: point{left, baseline}})
	left += c.bold().width(name) + 0.6*c.em

	st := style{c.em, false, warningInk}
	if text := clean(c.limitCaption()); text != "" && st.width(text)+2*c.em <= right-left {
		p.text(label{style: st, text: text, at: point{right, baseline}, align: alignRight})
		right -= st.width(text) + 0.4*c.em
		limitSample(p, box{right - 1.2*c.em, baseline - capHeight*c.em, right, baseline})
		right -= 1.6 * c.em
	}
	if note := clean(c.note); c.faint().width(note) <= right-left {
		p.text(label{style: c.faint(), text: note, at: point{left, baseline}})
	}
}
