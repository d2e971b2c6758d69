package csvlog

import (
	"math"
	"strconv"
	"strings"
	"time"

	"gputrack/internal/safetext"
)

// cells spells the cells of a line. It stands in for encoding/csv because rows
// at 100 a second must not allocate.
type cells struct {
	line []byte
	// stamp is the latest time_stamp, which all GPUs of a tick share.
	stampedAt time.Time
	stamp     []byte
}

const (
	// MaxNameBytes is the longest name that the reader takes in whole.
	MaxNameBytes = 1000
	// maxCellBytes keeps a row below MaxLineBytes, whatever text the environment gives it.
	maxCellBytes = 8 << 10
)

func (c *cells) text(s string) {
	if len(s) > maxCellBytes || !isPlainText(s) {
		s = safetext.Cell(s)
		if len(s) > maxCellBytes {
			s = strings.ToValidUTF8(s[:maxCellBytes], "")
		}
		// Some spreadsheets also split at semicolons.
		if strings.ContainsAny(s, `,";`) {
			s = `"` + strings.ReplaceAll(s, `"`, `""`) + `"`
		}
	}
	c.line = append(c.line, s...)
}

// isPlainText is a quick test for text that needs neither cleaning nor quotes.
func isPlainText(s string) bool {
	for i := range len(s) {
		b := s[i]
		printable := b >= ' ' && b <= '~'
		needsQuotes := b == ',' || b == '"' || b == ';'
		if !printable || needsQuotes {
			return false
		}
	}
	// A spreadsheet takes text that begins with a sign such as = for a formula.
	return s == "" || s[0] >= 'A' || IsDigit(s[0])
}

// micros writes millionths, with six decimals.
func (c *cells) micros(n int64) {
	c.line = strconv.AppendInt(c.line, n/1e6, 10)
	point := len(c.line)
	// The leading 1 keeps the zeros, and then becomes the point.
	c.line = strconv.AppendInt(c.line, 1e6+n%1e6, 10)
	c.line[point] = '.'
}

// trimZeros leaves one decimal at least.
func (c *cells) trimZeros() {
	for n := len(c.line); c.line[n-1] == '0' && c.line[n-2] != '.'; n-- {
		c.line = c.line[:n-1]
	}
}

func (c *cells) seconds(d time.Duration) {
	c.micros(d.Microseconds())
	c.trimZeros()
}

func (c *cells) unixTime(t time.Time) { c.micros(t.UnixMicro()) }

func (c *cells) localTime(t time.Time) {
	if c.stamp == nil || !t.Equal(c.stampedAt) {
		c.stampedAt = t
		c.stamp = t.AppendFormat(c.stamp[:0], TimeLayout)
	}
	c.line = append(c.line, c.stamp...)
}

// maxScaled is the largest magnitude whose thousandths a float64 still holds exactly.
const maxScaled = 1 << 53 / 1000

// number always has a decimal point: DuckDB takes a column that begins with
// whole numbers for integers, and rounds its later rows.
func (c *cells) number(x float64) {
	if x >= 0 && x <= maxScaled {
		n := uint64(math.Round(x * 1000))
		c.line = strconv.AppendUint(c.line, n/1000, 10)
		c.line = append(c.line, '.', byte('0'+n/100%10), byte('0'+n/10%10), byte('0'+n%10))
		c.trimZeros()
	} else if !math.IsNaN(x) && !math.IsInf(x, 0) {
		c.line = strconv.AppendFloat(c.line, x, 'f', 3, 64)
	}
}

// exact keeps all digits, for a number whose unit may be of any size. Like number, it has a decimal point.
func (c *cells) exact(x float64) {
	if math.IsNaN(x) {
		return
	}
	c.line = strconv.AppendFloat(c.line, x, 'f', -1, 64)
	if x == math.Trunc(x) {
		c.line = append(c.line, ".0"...)
	}
}

// whole is for what cannot have a fraction.
func (c *cells) whole(x float64) {
	if x >= 0 && x < 1<<64 {
		c.line = strconv.AppendUint(c.line, uint64(math.Round(x)), 10)
	}
}
