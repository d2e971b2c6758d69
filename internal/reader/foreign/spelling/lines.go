package spelling

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"gputrack/internal/csvlog"
)

// DateIn returns the date and time of a line that holds nothing else, or nil.
// It strips what a spreadsheet adds, and what a script may echo around a date,
// as in "=== Time: 2026-03-25 10:00:00 ===". The date may be ambiguous.
func DateIn(line []byte) []byte {
	line = bytes.TrimFunc(line, isOrnament)
	// A date without a time of day ends in a long number. This spares most of a program's output the rest.
	if !HasClock(line) && len(line)-len(bytes.TrimRightFunc(line, isOfNumber)) < len("1741597200") {
		return nil
	}
	if end := bytes.IndexAny(line, ":="); end > 0 && !bytes.ContainsAny(line[:end], "0123456789") {
		line = bytes.TrimSpace(line[end+1:])
	}
	// After a comma comes a row's next cell, unless it is the nanoseconds of date -Ins.
	_, after, _ := bytes.Cut(line, []byte{','})
	isRow := len(after) > 0 && csvlog.IsDigit(after[0]) && len(after) != len("000000000+01:00")
	isNumeric := len(bytes.TrimRightFunc(line, isOfNumber)) == 0 && bytes.Count(line, []byte{'.'}) < 2
	if isRow || len(line) < len("1741597200") || !isNumeric && !HasClock(line) {
		return nil
	}
	if _, err := new(Dialect).Stamp(line); err != nil && !IsAmbiguous(err) {
		return nil
	}
	return line
}

// These stand for the sets of bytes.Trim, which takes longer to set one up than a row takes to read.
func isOrnament(r rune) bool { return strings.ContainsRune(" \t\r=-#*[]\",;\ufeff", r) }
func isOfNumber(r rune) bool { return r >= '0' && r <= '9' || r == '.' || r == '_' || r == '-' }

// HasClock reports whether text has a colon between digits, as a time of day does, and after it
// no words but such as AM or a zone's.
func HasClock(text []byte) bool {
	for i := 1; i+1 < len(text); i++ {
		if text[i] == ':' && csvlog.IsDigit(text[i-1]) && csvlog.IsDigit(text[i+1]) {
			return !bytes.ContainsAny(text[i:], "bdefhijklnoqrsvwxy")
		}
	}
	return false
}

// lostWords has the shortest first.
var lostWords = []string{
	"GPU is lost", "GPU requires reset", "GPU has fallen off the bus", "Unable to determine the device handle",
}

// SaysLost reports whether text has the driver's words for a GPU that it cannot reach.
func SaysLost(text []byte) bool {
	// This is asked of every cell, and nearly all fail the first two tests.
	return len(text) >= len(lostWords[0]) && bytes.Contains(text, []byte("GPU")) && containsAny(text, lostWords...)
}

// SaysLost is the function of that name, which no dialect changes.
func (*Dialect) SaysLost(cell []byte) bool { return SaysLost(cell) }

// IsDriverMessage reports whether a line is what nvidia-smi prints in place of readings.
func IsDriverMessage(line []byte) bool {
	return SaysLost(line) || containsAny(line, "NVIDIA-SMI has failed", "Failed to initialize NVML")
}

func containsAny(text []byte, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return bytes.Contains(text, []byte(phrase)) })
}

var (
	namedIndex = regexp.MustCompile(`GPU ?\d+:? `)
	namedBus   = regexp.MustCompile(`[[:xdigit:]]{4,8}:[[:xdigit:]]{2}:[[:xdigit:]]{2}\.\d`)
)

// NamedGPU returns the index and the bus id that a message gives; either may be empty.
func NamedGPU(message []byte) (index, busID string) {
	return string(bytes.Trim(namedIndex.Find(message), "GPU: ")), string(namedBus.Find(message))
}
