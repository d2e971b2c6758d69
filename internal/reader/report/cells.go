package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"gputrack/internal/words"
)

// addColumns spells the cells of the columns that a table of this kind of row has.
// The rows are those that t.Rows name.
func (t *Table) addColumns(kind rowKinds, columns []column, rows []*row) {
	var group []column
	for _, c := range columns {
		if !c.table.has(kind) || c.optional && !c.isKnownInAny(rows) {
			continue
		}
		if len(group) > 0 && !sharesHead(group[0], c) {
			t.addGroup(group, rows)
			group = nil
		}
		group = append(group, c)
	}
	t.addGroup(group, rows)
}

func (c column) isKnownInAny(rows []*row) bool {
	return slices.ContainsFunc(rows, func(r *row) bool { return jsonValue(c.tableValue(r)) != nil })
}

// sharesHead keeps a column apart if its unit can change.
func sharesHead(a, b column) bool {
	return a.head.name == b.head.name && a.larger == nil && b.larger == nil
}

// addGroup spells columns that share a head. They also share the decimals that
// give their largest value three digits, and have none if all values are whole.
func (t *Table) addGroup(group []column, rows []*row) {
	heads := ColumnGroup{Name: group[0].head.name, Title: group[0].head.title}
	numbers := make([][]float64, len(group))
	largest, allWhole := 0.0, true
	for i, c := range group {
		var lowerHead string
		numbers[i], lowerHead = c.numbers(rows)
		heads.Heads = append(heads.Heads, lowerHead)
		for k, x := range numbers[i] {
			if math.IsNaN(x) {
				continue
			}
			allWhole = allWhole && isWhole(x)
			if rows[k].kind != totalRow {
				largest = max(largest, math.Abs(x))
			}
		}
	}
	decimals := min(words.Decimals(largest, 3), 3)
	if allWhole {
		decimals = 0
	}
	t.Groups = append(t.Groups, heads)
	for i, c := range group {
		for k, r := range rows {
			t.Rows[k].Cells = append(t.Rows[k].Cells, c.cell(r, numbers[i][k], decimals))
		}
	}
}

// tableValue is the column's value, or its total.
func (c column) tableValue(r *row) any {
	if r.kind != totalRow {
		return c.value(r)
	}
	if c.total == nil {
		return nil
	}
	return c.total(r)
}

// numbers returns the column's values in the unit that suits them, and the lower
// line of its head. A value that is no number gives NaN.
func (c column) numbers(rows []*row) (numbers []float64, lowerHead string) {
	reach := 0.0
	for _, r := range rows {
		x := math.NaN()
		switch value := c.tableValue(r).(type) {
		case float64:
			x = value * cmp.Or(c.scale, 1)
		case int:
			x = float64(value)
		}
		numbers = append(numbers, x)
		if r.kind == totalRow {
			x /= 10 // A total may have one more digit than the rows above it.
		}
		if x > reach {
			reach = x
		}
	}
	chosen := unitFor(reach, c.head, c.larger)
	for i := range numbers {
		numbers[i] /= chosen.size
	}
	return numbers, chosen.name
}

// unitFor returns the last of the larger units that a value reaches, or else the head's own.
func unitFor(value float64, h head, larger []unit) unit {
	chosen := unit{name: h.lower, size: 1}
	for _, u := range larger {
		if value >= u.from {
			chosen = u
		}
	}
	return chosen
}

// cell spells the column's value for a row. If that is a number, x is it in the column's unit.
func (c column) cell(r *row, x float64, decimals int) string {
	if c.remark != nil && c.remark(r) != "" {
		return c.remark(r)
	}
	if !math.IsNaN(x) {
		return spellNumber(x, decimals, c.head.lower == "std")
	}
	// A total that is missing is left blank, but a statistic of all polls is unknown.
	if r.kind == totalRow && !c.pooled {
		return ""
	}
	text, _ := c.tableValue(r).(string)
	return cmp.Or(text, words.Unknown)
}

// spellNumber departs from the column's decimals in two cases. A small value gets two digits,
// or one if it is a deviation, so that it never reads as 0. A large one, a total, needs only three.
func spellNumber(x float64, decimals int, isDeviation bool) string {
	leastDigits := 2
	if isDeviation {
		leastDigits = 1
	}
	if !isWhole(x) {
		decimals = max(decimals, words.Decimals(x, leastDigits))
		decimals = min(decimals, words.Decimals(x, 3))
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}

func isWhole(x float64) bool { return math.Abs(x-math.Round(x)) <= 1e-6 }
