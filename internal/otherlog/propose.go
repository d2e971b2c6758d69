package otherlog

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

type guess struct {
	pattern *regexp.Regexp
	name    string
}

// guesses are tried in order on a name in lower case, with _ for all punctuation.
var guesses = sync.OnceValue(func() (all []guess) {
	for _, g := range [][2]string{
		{`cpu|sys|swap|rss|(^|_)(ram|host_mem|g|gb|gib|kb|kib|bytes|mw|kw)(_|$)|energy|elapsed|clock|clk|enc|dec`, "-"},
		{`^(date|day)$`, "date"},
		{`^(time|ts|t)$|time_?stamp|date_?time|^epoch_|unix|utc`, "time"},
		{`uuid`, "uuid"},
		{`bus`, "pci.bus_id"},
		{`^(gpu|device|dev|card|id|idx|index)_?(id|idx|index|num|number|no)?$`, "index"},
		{`^pid$`, "pid"},
		{`^(host|node)_?(name)?$`, "host"},
		{`^(gpu|device)?_?(name|model)$`, "name"},
		{`(pow|pwr).*(lim|cap|max)`, "power.limit"},
		{`pow|pwr|watt`, "power.draw"},
		{`(mem|vram|fb).*(util|pct|perc|temp)|(util|temp).*mem`, "-"},
		{`(mem|vram|fb).*total|total.*(mem|vram)`, "memory.total"},
		{`(mem|vram|fb).*free|free.*(mem|vram)`, "memory.free"},
		{`mem|vram|(^|_)fb(_|$)|mib|used_mb`, "memory.used"},
		{`util|load|usage|^sm$`, "utilization.gpu"},
		{`temp`, "temperature.gpu"},
	} {
		all = append(all, guess{regexp.MustCompile(g[0]), g[1]})
	}
	return all
})

var punctuation = regexp.MustCompile(`[^a-z0-9]+`)

// ProposeColumns guesses the --columns for a header in someone's own words. It
// returns nothing unless that has memory, power or utilisation.
func ProposeColumns(header []string) string {
	var names []string
	for _, cell := range header {
		name := guessName(strings.ToLower(strings.TrimSpace(cell)))
		if name == "memory.used" && slices.Contains(names, "pid") {
			name = "used_memory"
		}
		if slices.Contains(names, name) {
			name = "-"
		}
		names = append(names, name)
	}
	if i := slices.Index(names, "time"); i >= 0 && !slices.Contains(names, "date") {
		names[i] = "timestamp"
	}
	if !slices.ContainsFunc([]string{"memory.used", "used_memory", "power.draw", "utilization.gpu"}, func(name string) bool { return slices.Contains(names, name) }) {
		return ""
	}
	return strings.Join(names, ",")
}

func guessName(cell string) string {
	for _, known := range query.Columns {
		if bare, _, _ := strings.Cut(cell, " ["); strings.Contains(bare, ".") && slices.Contains(known, bare) {
			return bare
		}
	}
	cell = strings.Trim(punctuation.ReplaceAllString(strings.ReplaceAll(cell, "%", "_pct"), "_"), "_")
	for _, g := range guesses() {
		if g.pattern.MatchString(cell) {
			return g.name
		}
	}
	return "-"
}
