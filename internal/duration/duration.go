// Package duration reads lengths of time as users type them.
package duration

import (
	"fmt"
	"regexp"
	"strconv"
	"time"
)

const day = 24 * time.Hour

var (
	bareNumber = regexp.MustCompile(`^\d*\.?\d+$`)
	daysFirst  = regexp.MustCompile(`^(\d{0,4}\.?\d{1,4})d(.*)$`)
)

// Parse reads what time.ParseDuration does, days as in 2d12h, and a bare
// number of seconds. A length is never negative.
func Parse(text string) (time.Duration, error) {
	rest, days := text, 0.0
	if m := daysFirst.FindStringSubmatch(text); m != nil {
		days, _ = strconv.ParseFloat(m[1], 64)
		if rest = m[2]; rest == "" {
			rest = "0"
		}
	} else if bareNumber.MatchString(text) {
		rest += "s"
	}
	const most = 100 * 365 * day
	d, err := time.ParseDuration(rest)
	if err != nil || d < 0 || float64(d)+days*float64(day) > float64(most) {
		return 0, fmt.Errorf("%q is not a length of time such as 30s, 10m, 2h or 7d", text)
	}
	return d + time.Duration(days*float64(day)), nil
}
