package foreign

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"gputrack/internal/csvlog"
	"gputrack/internal/reader/foreign/spelling"
	"gputrack/internal/stats"
)

// This file tells from a log's first rows what a row is about, where the header leaves that open.

// These patterns are for folded names.
var (
	// idWord names a column whose numbers may be labels, not readings.
	idWord = lazy(`(id|rank|worker|task)$`)
	// placeWord names a column that says where a GPU is, unlike the phase of a program.
	placeWord   = lazy(`^(instance|pod|vm)(name|id)?$|^(gpu|pci)*(serial|bus)|rank$`)
	settingWord = lazy(`model|batch|bench|config|precision|dtype|experiment|trial|seed|seqlen|^(test|run|case)(name|id)?$`)
)

// checkTurns refuses a log with a column that is no part of a GPU's id, but whose values take turns among
// the rows of one id. They may be several GPUs, or one GPU's users, who must not multiply the energy.
func (h *header) checkTurns(s *sample) error {
	for i, c := range h.Columns {
		name := foldName(c.Name)
		isPlace := placeWord().MatchString(name)
		// A GPU's state may flip with each poll. Only nvidia-smi's names have dots.
		isState := name == "pstate" || strings.Contains(c.Name, ".")
		isText := !isState && slices.ContainsFunc(s.column(i), isNoNumber)
		mayBeLabel := isPlace || isText || idWord().MatchString(name)
		isUnread := c.Role == csvlog.RoleIgnored || c.Role == csvlog.RoleLabel && !h.partsGPUs(c)
		if isUnread && mayBeLabel && h.takesTurns(s, i, isPlace) {
			return fmt.Errorf("has the column %q, whose values take turns among the rows of one GPU; if they tell GPUs apart, "+
				"name it host or index, in the header or with --columns; if not, give --gpus-per-round 1", c.Name)
		}
	}
	return nil
}

// isNoNumber holds for a word, and for an IP address.
func isNoNumber(cell []byte) bool {
	return !startsWithDigit(cell) || bytes.Count(cell, []byte(".")) > 1
}

// partsGPUs reports whether rows that differ in c become different GPUs.
func (h *header) partsGPUs(c csvlog.Column) bool {
	isOverruled := c.Label == csvlog.LabelBusID && h.has("index")
	return !isOverruled && (c.Identifies() || c.Label == csvlog.LabelHost || c.Label == csvlog.LabelModel)
}

// takesTurns reports whether a column's values recur among the rows of some GPU, as in "ababab" but not in "aaabbb"
// or "abcdef". Unless they name places, they must also change in most rows, which the phases of a program do not.
func (h *header) takesTurns(s *sample, column int, isPlace bool) bool {
	byGPU := map[string][]string{}
	for _, row := range s.rows {
		gpu := joinCells(row, h.Columns, h.partsGPUs)
		byGPU[gpu] = append(byGPU[gpu], string(row[column]))
	}
	for _, values := range byGPU {
		stretches := len(slices.Compact(slices.Clone(values)))
		distinct := len(slices.Compact(slices.Sorted(slices.Values(values))))
		if stretches > 2*distinct && (isPlace || 5*stretches > 3*len(values)) {
			return true
		}
	}
	return false
}

// countsRows reports whether a column never has a value twice, though the rows are too many or too slow for one round.
func (s *sample) countsRows(column int) bool {
	const longestRound = 5 * stats.Second
	stamps := s.cellsOf(csvlog.RoleStamp)
	isOneRound := len(s.rows) <= usualGPUsPerNode
	if isOneRound && len(stamps) > 0 {
		// A time that cannot be read is 0, and the rows then pass for one round.
		first, _ := (&spelling.Dialect{Undated: true}).Stamp(stamps[0])
		last, _ := (&spelling.Dialect{Undated: true}).Stamp(stamps[len(stamps)-1])
		isOneRound = first.Micros == 0 || last.Micros-first.Micros <= longestRound
	}
	return !isOneRound && s.countDistinct(func(row [][]byte) string { return string(row[column]) }) == len(s.rows)
}

// listsRuns reports whether the settings of a program, such as its model and batch size, are new every few rows.
// Under polls they stay the same for many rows.
func (h *header) listsRuns(s *sample) bool {
	isSetting := func(c csvlog.Column) bool {
		return c.Role == csvlog.RoleIgnored && settingWord().MatchString(foldName(c.Name))
	}
	runs := s.countDistinct(func(row [][]byte) string { return joinCells(row, h.Columns, isSetting) })
	return runs > 1 && runs == len(s.rows) || runs > 2 && 3*runs >= len(s.rows)
}

func (s *sample) countDistinct(keyOf func(row [][]byte) string) int {
	seen := map[string]bool{}
	for _, row := range s.rows {
		seen[keyOf(row)] = true
	}
	return len(seen)
}

// joinCells makes a key of a row's cells in the chosen columns.
func joinCells(row [][]byte, columns []csvlog.Column, isChosen func(csvlog.Column) bool) (key string) {
	for i, c := range columns {
		if isChosen(c) {
			key += string(row[i]) + "\n"
		}
	}
	return key
}

// sameSubject reports whether two rows are about the same GPU and process.
func sameSubject(columns []csvlog.Column, a, b [][]byte) bool {
	return joinCells(a, columns, csvlog.Column.Identifies) == joinCells(b, columns, csvlog.Column.Identifies)
}
