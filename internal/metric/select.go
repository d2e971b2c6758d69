package metric

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The names of what every log has, as messages and --metrics spell them. They
// are those of Score-P's NVML plugin.
const (
	Memory      = "mem_used"
	Power       = "power_usage"
	Utilization = "utilization_gpu"
)

var everydayNames = map[string]string{"memory": Memory, "mem": Memory, "power": Power, "pow": Power, "util": Utilization}

var groups = map[string]func(Metric) bool{
	"all":     func(Metric) bool { return true },
	"profile": func(m Metric) bool { return m.Source.Call == GPM },
	"pcie":    func(m Metric) bool { return m.Source.Call == PCIe },
	"nvlink":  func(m Metric) bool { return strings.HasPrefix(m.Name, "nvlink_") },
}

// Selection is what a --metrics list comes to.
type Selection struct {
	Recorded []Metric        // in the order of All, with those that every log has
	Asked    map[string]bool // by name, what the list itself covers
}

// Select resolves names, aliases and groups.
func Select(names []string) (Selection, error) {
	s := Selection{Asked: map[string]bool{}}
	for _, name := range names {
		name = strings.ToLower(strings.TrimSpace(name))
		name = cmp.Or(everydayNames[name], name)
		m, found := Find(name)
		switch {
		case found:
			s.Asked[m.Name] = true
		case name == Memory, name == Power, name == Utilization:
			s.Asked[name] = true
		case groups[name] != nil:
			for _, m := range All {
				s.Asked[m.Name] = s.Asked[m.Name] || groups[name](m)
			}
		default:
			return s, unknown(name)
		}
	}
	for _, m := range All {
		if m.Always || s.Asked[m.Name] {
			s.Recorded = append(s.Recorded, m)
		}
	}
	return s, nil
}

func unknown(name string) error {
	names := []string{Memory, Power, Utilization}
	for _, m := range All {
		names = append(names, m.Name)
	}
	return fmt.Errorf("no metric is called %q; the groups are %s; the metrics are %s, and DCGM's field ids 1001 to 1014",
		name, strings.Join(slices.Sorted(maps.Keys(groups)), ", "), strings.Join(names, ", "))
}
