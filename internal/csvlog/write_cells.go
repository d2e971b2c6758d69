package csvlog

import (
	"math"
	"strconv"
	"strings"
	"time"

	"gputrack/internal/safetext"
)

// cells is a line under construction, with a comma after every cell. It
// stands in for encoding/csv because rows at 100 a second must not allocate.
type cells []byte

func (c cells) endLine() []byte {
	c[len(c)-1] = '\n'
	return c
}

func (c cells) empty(n int) cells { return append(c, ",,,,,"[:n]...) }

func (c cells) integer(n int) cells { return append(strconv.AppendInt(c, int64(n), 10), ',') }

func (c cells) onOff(on bool) cells {
	if on {
		return append(c, "ON,"...)
	}
	return append(c, "OFF,"...)
}

func (c cells) text(s string) cells {
	if !isPlainText(s) {
		s = safetext.Cell(s)
		// Some spreadsheets also split at semicolons.
		if strings.ContainsAny(s, `,";`) {
			s = `"` + strings.ReplaceAll(s, `"`, `""`) + `"`
		}
	}
	return append(append(c, s...), ',')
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

// decimal writes n/unit without trailing zeros; unit is a power of ten.
func (c cells) decimal(n, unit int64) cells {
	c = strconv.AppendInt(c, n/unit, 10)
	if n %= unit; n != 0 {
		c = append(c, '.')
	}
	for ; n != 0; n %= unit {
		unit /= 10
		c = append(c, byte('0'+n/unit))
	}
	return append(c, ',')
}

func (c cells) seconds(d time.Duration) cells { return c.decimal(d.Microseconds(), 1e6) }

func (c cells) unixTime(t time.Time) cells {
	c = strconv.AppendInt(c, t.Unix(), 10)
	point := len(c)
	// The leading 1 keeps the zeros, and then becomes the point.
	c = strconv.AppendInt(c, int64(1e6+t.Nanosecond()/1e3), 10)
	c[point] = '.'
	return append(c, ',')
}

// The largest magnitude whose thousandths a float64 still holds exactly.
const maxScaled = 1 << 53 / 1000

func (c cells) number(x float64) cells {
	switch {
	case math.IsNaN(x), math.IsInf(x, 0):
		return c.empty(1)
	case x < 0, x > maxScaled:
		return append(strconv.AppendFloat(c, math.Round(x*1000)/1000, 'f', -1, 64), ',')
	}
	return c.decimal(int64(math.Round(x*1000)), 1000)
}

// stamper remembers the latest time_stamp cell, which all GPUs of a tick share.
type stamper struct {
	at   time.Time
	cell cells
}

func (s *stamper) local(t time.Time) cells {
	if s.cell == nil || !t.Equal(s.at) {
		s.at, s.cell = t, append(t.AppendFormat(s.cell[:0], TimeLayout), ',')
	}
	return s.cell
}
