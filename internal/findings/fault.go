package findings

import (
	"fmt"
	"strconv"
	"strings"

	"gputrack/internal/observe"
	"gputrack/internal/words"
)

func faults(r *run) (all []Finding) {
	var byEvent groups
	counts := map[string]int{}
	for _, g := range r.GPUs {
		for _, fault := range g.Faults {
			byEvent.get(fault.Event).add(g, fault.When, unknown, unknown)
			counts[fault.Event] += fault.Count
		}
	}
	for _, event := range byEvent.keys {
		g, evidence := byEvent.get(event), map[string]float64{"events": float64(counts[event])}
		what, advice := "stopped answering", "Tell the site, with the host and the time, and check the job's results from then on."
		if xid, ok := strings.CutPrefix(event, observe.FaultXid); ok {
			what, advice = "reported Xid "+xid, "Look the number up in NVIDIA's list of Xid errors, and tell the site if it is not the program's own fault."
			if number, err := strconv.Atoi(xid); err == nil {
				evidence["xid"] = float64(number)
			}
		}
		if counts[event] > len(g.GPUs) {
			what += ", " + words.Count(counts[event], "time")
		}
		g.rank = endedIt // a fault goes before all that it may have caused
		all = append(all, g.finding(evidence, fmt.Sprintf("%s %s.", g.who(), what), advice)...)
	}
	return all
}
