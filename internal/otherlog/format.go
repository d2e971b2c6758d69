// Package otherlog describes other tools' logs in the terms of format 1.
package otherlog

import "time"

// Format is one tool's table.
type Format struct {
	Source   string        // where its readings come from, in words
	Requires string        // a column without which a header is not of this format
	Skew     time.Duration // how far apart it stamps the processes of one poll at most
	// Columns gives the tool's names for each of package csvlog's, the preferred one first.
	Columns map[string][]string
}

// Formats lists them. Of two that know equally many of a header's names, the first wins.
var Formats = []Format{query, pmon, dmon}
