package analyze

import (
	"cmp"
	"slices"

	"gputrack/internal/metric"
	"gputrack/internal/observe"
	"gputrack/internal/stats"
)

// The quantities in HostFigures and Node.Bins.
const (
	HostCPU = iota
	HostCPUAllowed
	HostMemory
	HostMemoryLimit
	HostRead
	HostWrite
	hostQuantities
)

// HostMetrics are their entries in the table of metrics. Every request reads them, before its own.
var HostMetrics = [hostQuantities]metric.Metric{metric.CPU, metric.CPUAllowed, metric.HostMemory, metric.HostMemoryLimit, metric.Read, metric.Write}

// HostFigures are the host's side, weighted by time. For several nodes, the mean is per node.
type HostFigures [hostQuantities]stats.Summary

func (f *HostFigures) merge(other *HostFigures) {
	for i := range f {
		f[i].Merge(other[i])
	}
}

// Node is the host's side of one node, over all runs or within one.
type Node struct {
	Name string
	HostFigures
	Bins *stats.Bins

	until, time int64 // the end and the length of what has been counted
}

// add counts the node's time once, though every GPU's row and every tracker repeats it.
func (n *Node) add(o *observe.Observation) {
	if o.To <= n.until {
		return
	}
	fresh, known := stats.Interval{From: max(o.From, n.until), To: o.To}, false
	var cells HostFigures
	for i := range cells {
		cells[i] = stats.Constant(float64(max(1, fresh.Length())), o.Metric(i))
		known = known || cells[i].Known()
	}
	if !known {
		return
	}
	n.until, n.time = o.To, n.time+fresh.Length()
	if n.merge(&cells); n.Bins != nil {
		n.Bins.Add(fresh, cells[:]...)
	}
}

// oneNodeEach keeps the longest record of each node. Trackers that share no GPU make one each.
func oneNodeEach(nodes []*Node) []*Node {
	nodes = slices.DeleteFunc(nodes, func(n *Node) bool { return n.until == observe.NoTime })
	slices.SortStableFunc(nodes, func(a, b *Node) int { return cmp.Or(compareNames(a.Name, b.Name), cmp.Compare(b.time, a.time)) })
	return slices.CompactFunc(nodes, func(a, b *Node) bool { return a.Name == b.Name })
}
