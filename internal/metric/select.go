package metric

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

var groups = map[string]func(Metric) bool{
	"all":     func(m Metric) bool { return m.Source.Call != "" },
	"profile": func(m Metric) bool { return m.Source.Call == GPM },
	"pcie":    func(m Metric) bool { return m.Source.Call == PCIe },
	"nvlink":  func(m Metric) bool { return strings.HasPrefix(m.Name, "nvlink_") },
}

// Selection is what a --metrics list comes to.
type Selection struct {
	Recorded []Metric        // those with a Source, in the order of All, with those that every log has
	Asked    map[string]bool // by String, what the list itself covers
}

// Select resolves names, aliases and groups.
func Select(names []string) (Selection, error) {
	s := Selection{Asked: map[string]bool{}}
	for _, name := range names {
		name = strings.ToLower(strings.TrimSpace(name))
		m, found := Find(name)
		switch {
		case found:
			s.Asked[m.String()] = true
		case groups[name] != nil:
			for _, m := range All {
				s.Asked[m.String()] = s.Asked[m.String()] || groups[name](m)
			}
		default:
			return s, unknown(name)
		}
	}
	for _, m := range All {
		if m.Source.Call != "" && (m.Always || s.Asked[m.String()]) {
			s.Recorded = append(s.Recorded, m)
		}
	}
	return s, nil
}

func unknown(name string) error {
	var names []string
	for _, m := range All {
		names = append(names, m.String())
	}
	return fmt.Errorf("no metric is called %q; the groups are %s; the metrics are %s, and DCGM's field ids 1001 to 1014",
		name, strings.Join(slices.Sorted(maps.Keys(groups)), ", "), strings.Join(names, ", "))
}
