package spelling

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"gputrack/internal/csvlog"
	"gputrack/internal/metric"
)

var missingWords = []string{
	"-", "N/A", "NA", "#N/A", "None", "null",
	"Not Supported", "Unknown Error", "ERR!", "GPU is lost", "GPU requires reset",
}

// IsMissing recognises the ways in which tools spell a value that they lack.
// nvidia-smi puts any excuse in square brackets.
func (*Dialect) IsMissing(cell []byte) bool {
	if len(cell) == 0 || cell[0] == '[' && cell[len(cell)-1] == ']' {
		return true
	}
	return !csvlog.IsDigit(cell[0]) && isOneOf(cell, missingWords...)
}

func isOneOf(cell []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(string(cell), word) })
}

// Flag reads whether a reason for throttling holds.
func (*Dialect) Flag(cell []byte) (on bool, err error) {
	on = isOneOf(cell, "Active", "ON", "true")
	if !on && !isOneOf(cell, "Not Active", "OFF", "false") {
		return false, errors.New("is neither on nor off")
	}
	return on, nil
}

// cutNumber splits a trimmed cell into the digits and marks of its number,
// its exponent, and the unit after them.
func cutNumber(cell []byte) (mantissa, exponent, unit []byte) {
	rest := bytes.TrimLeftFunc(cell, isOfMantissa)
	unit = bytes.TrimLeftFunc(rest, isOfExponent)
	return bytes.TrimSpace(cell[:len(cell)-len(rest)]), rest[:len(rest)-len(unit)], bytes.TrimSpace(unit)
}

func isOfMantissa(r rune) bool {
	return r >= '0' && r <= '9' || strings.ContainsRune(".,'’", r) || unicode.IsSpace(r)
}

// isOfExponent can take any e, since no unit begins with one. strconv checks the order of an exponent's parts.
func isOfExponent(r rune) bool { return strings.ContainsRune("eE+-0123456789", r) }

// decimalMarkOf returns the decimal mark that a number shows by itself, or 0 for one such as 1234.
// It is the point in 50.25, 0.125, 1234.567 and 1,234,567. In 1.234 the point
// is ambiguous, since it could as well group thousands.
func decimalMarkOf(mantissa []byte) (mark byte, ambiguous bool) {
	last := max(bytes.LastIndexByte(mantissa, '.'), bytes.LastIndexByte(mantissa, ','))
	if last < 0 {
		return 0, false
	}
	mark, whole := mantissa[last], mantissa[:last]
	if bytes.IndexByte(whole, mark) >= 0 {
		return otherMark(mark), false
	}
	mayLeadGroups := len(whole) >= 1 && len(whole) <= 3 && whole[0] != '0'
	return mark, mayLeadGroups && len(mantissa)-last == len(".234")
}

func otherMark(mark byte) byte { return '.' + ',' - mark }

var errNotNumber = errors.New("is not a number")

const errDecimalMark ambiguity = "could have a decimal mark or a thousands separator; " +
	"say which mark is decimal with --decimal point or --decimal comma"

// IsUnit reports whether a header or a cell may spell unit so.
func IsUnit(spelled, unit string) bool {
	spelled = strings.TrimPrefix(strings.ReplaceAll(spelled, " ", ""), "°")
	isMB := unit == "MiB" && strings.EqualFold(spelled, "MB") // NVIDIA's tools write MB for MiB.
	return isMB || strings.EqualFold(spelled, strings.TrimPrefix(unit, "°"))
}

// Whole reads a PID or an index. A spreadsheet or pandas may have written 7 as 7.0.
func (d *Dialect) Whole(cell []byte) (int, error) {
	n, err := d.Number(cell, "")
	if IsAmbiguous(err) {
		// A whole number has no fraction, so the mark groups thousands.
		grouping := Dialect{Decimal: otherMark(cell[bytes.LastIndexAny(cell, ".,")])}
		n, err = grouping.Number(cell, "")
	}
	if err != nil || n != math.Trunc(n) || n > math.MaxUint32 {
		return 0, errors.New("is not a whole number")
	}
	return int(n), nil
}

// Number reads a measurement, which may be followed by its unit. One that is missing gives NaN.
func (d *Dialect) Number(cell []byte, unit string) (float64, error) {
	cell = bytes.TrimSpace(cell)
	if d.IsMissing(cell) {
		return math.NaN(), nil
	}
	cell, negative := bytes.CutPrefix(cell, []byte{'-'})
	mantissa, exponent, spelled := cutNumber(bytes.TrimPrefix(cell, []byte{'+'}))
	otherUnit := len(spelled) > 0 && string(spelled) != unit && !IsUnit(string(spelled), unit)
	if len(mantissa) == 0 || otherUnit {
		return 0, errNotNumber
	}
	mark, ambiguous := decimalMarkOf(mantissa)
	// A number with an exponent has no thousands to group.
	if ambiguous && len(exponent) == 0 {
		if d.Decimal == 0 && d.DecimalMark() != mark {
			return 0, errDecimalMark
		}
		mark = d.DecimalMark()
	}
	var buffer [64]byte
	plain, ok := appendUngrouped(buffer[:0], mantissa, mark)
	value, err := strconv.ParseFloat(string(append(plain, exponent...)), 64)
	switch {
	case ok && value > metric.Ceiling(unit):
		return 0, csvlog.ErrOverflow
	case !ok, err != nil:
		return 0, errNotNumber
	case negative && value > 0:
		return 0, errors.New("is negative")
	}
	return value, nil
}

// appendUngrouped appends mantissa as strconv wants it. It fails unless any
// other marks than the decimal one stand between groups of three digits.
func appendUngrouped(plain, mantissa []byte, decimal byte) ([]byte, bool) {
	whole, fraction, _ := bytes.Cut(mantissa, []byte{decimal})
	digits, grouped := 0, false
	for _, r := range string(whole) {
		if r >= '0' && r <= '9' {
			plain = append(plain, byte(r))
			digits++
			continue
		}
		if digits == 0 || digits > 3 || grouped && digits != 3 {
			return nil, false
		}
		digits, grouped = 0, true
	}
	plain = append(plain, '.')
	return append(plain, fraction...), !grouped || digits == 3
}
