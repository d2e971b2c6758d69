package main

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// duration is a flag's time.Duration that also takes days, and bare seconds.
type duration time.Duration

var (
	bareNumber  = regexp.MustCompile(`^[\d.]+$`)
	leadingDays = regexp.MustCompile(`^([\d.]+)d(.*)$`)
)

const maxDays = 36500

func (d *duration) Set(text string) error {
	var days float64
	var dayErr error
	if match := leadingDays.FindStringSubmatch(text); match != nil {
		days, dayErr = strconv.ParseFloat(match[1], 64)
		text = "0s" + match[2]
	} else if bareNumber.MatchString(text) {
		text += "s"
	}
	rest, err := time.ParseDuration(text)
	total := time.Duration(days*24*float64(time.Hour)) + rest
	if dayErr != nil || err != nil || days > maxDays || total <= 0 {
		return errors.New("want a time above zero, such as 30, 250ms, 5m, 36h or 2d12h")
	}
	*d = duration(total)
	return nil
}

// String leaves out the zero units that time.Duration would print.
func (d duration) String() string {
	if d == 0 {
		return "0"
	}
	text := time.Duration(d).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

func (*duration) Type() string { return "time" }
