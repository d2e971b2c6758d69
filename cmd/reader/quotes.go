package main

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"gputrack/internal/cli"
)

var (
	startsAsTime = regexp.MustCompile(`^\d\d?:\d\d`)
	plainWord    = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
)

// checkQuotes catches -s 2026-04-14 09:00, whose second half would be taken for a log.
func checkQuotes(typed []string, f *flags, logs []string) error {
	var line []string
	for i, word := range typed {
		follows := func(date string) bool { return date != "" && i > 0 && strings.HasSuffix(typed[i-1], date) }
		if (follows(f.start) || follows(f.end)) && startsAsTime.MatchString(word) && slices.Contains(logs, word) {
			if _, absent := os.Stat(word); absent != nil {
				line[len(line)-1] += " " + word
				continue
			}
		}
		line = append(line, word)
	}
	if len(line) == len(typed) {
		return nil
	}
	const mostWords = 16 // the shell may have spelled out thousands of logs
	if len(line) > mostWords {
		line = append([]string{"..."}, slices.DeleteFunc(line, func(word string) bool { return slices.Contains(logs, word) })...)
	}
	for i, word := range line {
		line[i] = shellWord(word)
	}
	return cli.Usagef("a date and its time go in quotes: reader %s", strings.Join(line, " "))
}

func shellWord(word string) string {
	switch {
	case plainWord.MatchString(word):
		return word
	case !strings.ContainsAny(word, "\"$`\\!"):
		return `"` + word + `"`
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
