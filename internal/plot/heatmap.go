package plot

import (
	"fmt"
	"math"
	"slices"
)

const (
	cellWidth    = 1.44
	thinnestRow  = 0.48 // still seen in print: 1,024 of them fit an A4 page
	mostHeatRows = 1024 // at the default height
)

// A heatMap shows means by time and series. The two panels beside it keep the
// extremes: the upper one tells when a spike was, the right one where.
type heatMap struct {
	timeSheet
	cells, fleet, side, bar box
	perRow                  int // series in a row of cells
	names                   []rowName
	valueTicks              []float64
	times                   timeAxis
}

func placeHeatMap(s timeSheet) (chart, bool) {
	s.addKey(slices.Concat([]keyItem{
		{text: "mean", sample: lineSample(s.boldLine())},
		{text: s.rangeName(), sample: areaSample(envelopeInk)},
		{text: "no data", sample: func(p canvas, b box) { p.fill(faintInk, b.outline()...) }},
	}, s.limitKey(), s.phaseKey()))

	c := &heatMap{timeSheet: s}
	n := len(s.Series)
	// The note depends on the rows and the rows on its height, so it gets the
	// room of its longest form.
	c.perRow = n
	noteRoom, noteTop := s.width-2*s.margin, s.top-0.4*s.em
	noteLines := len(s.faint().wrap(clean(c.note()), noteRoom, 8))
	s.top += float64(noteLines)*leading*s.em + 0.3*s.em

	top, between := s.top+s.rulerHeight()+0.3*s.em, 1.2*s.em
	fleetHeight := min(0.17*s.width, 9*s.em)
	if s.height == 0 {
		rows := float64(n) * 1.15 * s.em
		if rows > 0.9*s.width {
			rows = min(max(float64(min(n, mostHeatRows))*thinnestRow, 0.6*s.width), s.width)
		}
		s.height = math.Ceil(top + fleetHeight + between + rows + s.timeAxisHeight())
	}
	bottom := s.height - s.timeAxisHeight()
	fleetHeight = min(fleetHeight, 0.3*(bottom-top))
	if fleetHeight < 3*s.em+4*(s.em-smallestType) {
		return nil, false
	}
	c.perRow = ceilDiv(n, int((bottom-top-fleetHeight-between)/max(thinnestRow, s.pixel)))
	c.valueTicks = s.values.ticks(fleetHeight, 1.5*s.em)

	numbers := s.widestNumber(c.valueTicks)
	c.names = s.chooseRowNames(bottom - top - fleetHeight - between)
	names := 0.0
	for _, name := range c.names {
		names = max(names, s.plain().width(name.text)+0.1)
	}
	left := s.margin + s.sideTitleWidth() + max(numbers, min(names, 0.22*s.width)+hostBarWidth) + tickRoom
	sideLeft := s.width - s.margin - max(0.1*s.width, numbers+tickRoom+2.6*s.em)
	c.fleet = box{left, top, sideLeft - 1.5*s.em, top + fleetHeight}
	c.cells = box{left, c.fleet.bottom + between, c.fleet.right, bottom}
	c.side = box{sideLeft, c.cells.top, s.width - s.margin, bottom}
	c.bar = box{sideLeft, top, sideLeft + s.em, c.fleet.bottom}
	if c.cells.width() < s.narrowestPanel() {
		return nil, false
	}
	c.times = s.newTimeAxis(c.cells.width())

	top, s.top = s.top, noteTop
	s.addParagraph(s.faint(), c.note(), noteRoom, noteLines)
	s.top = top
	return c, true
}

// note says what a cell shows.
func (c *heatMap) note() string {
	noun := c.noun()
	cell := fmt.Sprintf("one %s", noun)
	if c.perRow > 1 {
		cell = fmt.Sprintf("the most unusual of its row’s %s", counted(c.perRow, noun))
	}
	return fmt.Sprintf("A cell is the mean of %s. Peaks are kept above (all %s) and on the right (by row).", cell, plural(noun))
}

// y is where the series with this index starts.
func (c *heatMap) y(index int) float64 {
	slots := ceilDiv(len(c.Series), c.perRow) * c.perRow
	return c.cells.top + c.cells.height()*float64(index)/float64(slots)
}

func (c *heatMap) paint(p canvas) {
	columns := int(c.cells.width() / cellWidth)
	if c.Start == c.End {
		columns = 1
	}
	grid := c.newHeatGrid(columns, c.perRow)
	frame := box{c.cells.left - hairline/2, c.cells.top - hairline/2, c.cells.right + hairline/2, c.cells.bottom + hairline/2}
	p.fill(faintInk, frame.outline()...)
	p.picture(c.cells, c.heatImage(grid))
	c.paintColourBar(p)
	c.paintTimeTicks(p, c.cells, c.times, true)
	c.paintTimeTitle(p, c.times, c.cells.left, c.cells.right)
	c.paintRowNames(p)
	c.paintFleet(p, columnTrace(grid.fleet, c.fleet.width()))
	c.paintSide(p, grid.rows)
	c.paintHeading(p)
}

func (c *heatMap) paintFleet(p canvas, t trace) {
	ruler := c.newPhaseRuler(c.times)
	c.paintRuler(p, ruler, c.fleet.left, c.fleet.right)
	c.paintValueTicks(p, c.fleet, c.valueTicks, true)
	c.paintTimeTicks(p, c.fleet, c.times, false)
	c.paintSideTitle(p, c.Quantity, c.values.unit, c.fleet.top-0.6*c.em, c.fleet.bottom+0.6*c.em)
	if len(t) == 0 {
		c.paintGrid(p, c.fleet, nil)
		c.paintNoData(p, c.fleet)
		return
	}
	c.paintGrid(p, c.fleet, c.valueTicks)
	c.paintTrace(p, c.fleet, t, false)
	p.fill(phaseInk, verticals(c.fleet, ruler.lines)...)
	c.paintLimits(p, c.fleet)
}

func (c *heatMap) paintColourBar(p canvas) {
	p.picture(c.bar, colourBar())
	right := c.bar.right + tickRoom
	for _, v := range c.valueTicks {
		y := c.values.y(c.bar, v)
		p.fill(faintInk, horizontal(c.bar.right, c.bar.right+tickLength, y))
		p.text(label{style: c.plain(), text: c.values.format(v), at: point{right, y + capHeight*c.em/2}})
	}
	at := point{right + c.widestNumber(c.valueTicks) + 1.3*c.em, (c.bar.top + c.bar.bottom) / 2}
	p.text(label{style: c.plain(), text: c.plain().shorten(clean(c.values.unit), c.bar.height()), at: at, align: alignCentre, upwards: true})
}

// paintSide draws each row's range and mean over the whole window.
func (c *heatMap) paintSide(p canvas, rows []heatRow) {
	x := func(v float64) float64 { return c.side.left + c.values.fraction(v)*c.side.width() }
	var ranges, means []box
	for i, row := range rows {
		if row := row.all; row.Known() {
			top, bottom, pen := c.y(i*c.perRow), c.y((i+1)*c.perRow), c.boldLine().pen
			ranges = append(ranges, box{x(row.Min()), top, x(row.Max()), bottom})
			means = append(means, box{x(row.Mean()) - pen/2, top, x(row.Mean()) + pen/2, bottom})
		}
	}
	p.fill(faintInk, vertical(c.side.left, c.side.top, c.side.bottom), horizontal(c.side.left, c.side.right, c.side.bottom+hairline/2))
	p.fill(envelopeInk, ranges...)
	p.fill(lineInk, means...)

	// There is room for zero and one more number.
	axis := timeAxis{width: c.side.width()}
	for _, v := range []float64{slices.Min(c.valueTicks), slices.Max(c.valueTicks)} {
		axis.ticks = append(axis.ticks, timeTick{x(v) - c.side.left, [2]string{c.values.format(v)}})
	}
	if !c.labelsApart(axis, 0, 0.3*c.em) {
		axis.ticks = axis.ticks[1:]
	}
	c.paintTimeTicks(p, c.side, axis, true)
	at := point{(c.side.left + c.side.right) / 2, c.height - c.margin - 0.2*c.em}
	p.text(label{style: c.plain(), text: c.plain().shorten(clean(c.values.unit), c.side.width()), at: at, align: alignCentre})
}
