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
	// The latest time_stamp, which all GPUs of a tick share.
	stampedAt time.Time
	stamp     []byte
}

func (c *cells) text(s string) {
	if !isPlainText(s) {
		s = safetext.Cell(s)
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
		if b := s[i]; b < ' ' || b > '~' || b == ',' || b == '"' || b == ';' {
			return false
		}
	}
	return s == "" || s[0] >= 'A' || s[0] >= '0' && s[0] <= '9'
}

// decimal writes n/unit, where unit is a power of ten, with at least this many decimals.
func (c *cells) decimal(n, unit int64, decimals int) {
	line := append(strconv.AppendInt(c.line, n/unit, 10), '.')
	for n %= unit; n != 0 || decimals > 0; n %= unit {
		unit, decimals = unit/10, decimals-1
		line = append(line, byte('0'+n/unit))
	}
	c.line = line
}

func (c *cells) seconds(d time.Duration) { c.decimal(d.Microseconds(), 1e6, 1) }

func (c *cells) unixTime(t time.Time) { c.decimal(t.UnixMicro(), 1e6, 6) }

func (c *cells) localTime(t time.Time) {
	if c.stamp == nil || !t.Equal(c.stampedAt) {
		c.stampedAt, c.stamp = t, t.AppendFormat(c.stamp[:0], TimeLayout)
	}
	c.line = append(c.line, c.stamp...)
}

// The largest magnitude whose thousandths a float64 still holds exactly.
const maxScaled = 1 << 53 / 1000

// number always has a decimal point: DuckDB takes a column that begins with
// whole numbers for integers, and rounds its later rows.
func (c *cells) number(x float64) {
	if x >= 0 && x <= maxScaled {
		c.decimal(int64(math.Round(x*1000)), 1000, 1)
	} else if !math.IsNaN(x) && !math.IsInf(x, 0) {
		c.line = strconv.AppendFloat(c.line, x, 'f', 3, 64)
	}
}

// whole is for what cannot have a fraction.
func (c *cells) whole(x float64) {
	if x >= 0 && x < 1<<64 {
		c.line = strconv.AppendUint(c.line, uint64(math.Round(x)), 10)
	}
}
