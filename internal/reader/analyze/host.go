package analyze

import (
	"cmp"
	"slices"

	"gputrack/internal/metric"
	"gputrack/internal/reader/observe"
	"gputrack/internal/stats"
)

// These are the quantities in HostFigures and Node.Bins.
const (
	HostCPU = iota
	HostCPUAllowed
	HostMemory
	HostMemoryLimit
	HostRead
	HostWrite
	hostQuantities
)

// HostMetrics are their entries in the table of metrics. Every request reads them.
var HostMetrics = [hostQuantities]metric.Metric{
	metric.CPU, metric.CPUAllowed, metric.HostMemory, metric.HostMemoryLimit, metric.Read, metric.Write,
}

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
	Bins    *stats.Bins
	Covered stats.Intervals

	until  int64 // The time up to here has been counted.
	unread int64 // The rows from there up to here lack the host's side. The next reading covers their time.
}

func newNode(name string, bins *stats.Bins) *Node {
	return &Node{Name: name, Bins: bins, until: observe.NoTime}
}

// add counts the node's time once, though every GPU's row and every tracker repeats it.
func (n *Node) add(o *observe.Observation) {
	started := n.until != observe.NoTime
	if o.To <= n.until || !started && len(o.Metrics) == 0 {
		return
	}
	fresh := stats.Interval{From: max(o.From, n.until), To: o.To}
	adjoins := started && o.From <= max(n.until, n.unread)
	if adjoins {
		fresh.From = n.until
	}
	var cells HostFigures
	hasReading := false
	for i, m := range o.Metrics[:min(len(o.Metrics), hostQuantities)] {
		if m.Known() {
			cells[i] = m.Part(float64(max(1, fresh.Length())) / m.Count())
			hasReading = true
		}
	}
	if !hasReading {
		if adjoins {
			n.unread = max(n.unread, o.To)
		}
		return
	}
	n.until = o.To
	n.addCells(fresh, &cells)
}

func (n *Node) addCells(when stats.Interval, cells *HostFigures) {
	n.merge(cells)
	n.Covered.Add(when)
	n.Bins.Add(when, cells[:]...)
}

// oneNodeEach joins the records of each node. Trackers that share no GPU make one each.
// Where they overlap, the longest counts.
func oneNodeEach(nodes []*Node) (joined []*Node) {
	nodes = slices.DeleteFunc(nodes, func(n *Node) bool { return n.until == observe.NoTime })
	slices.SortStableFunc(nodes, func(a, b *Node) int {
		return cmp.Or(compareNames(a.Name, b.Name), cmp.Compare(b.Covered.Length(), a.Covered.Length()))
	})
	for _, n := range nodes {
		if last := len(joined) - 1; last >= 0 && joined[last].Name == n.Name {
			joined[last].fillFrom(n)
		} else {
			joined = append(joined, n)
		}
	}
	return joined
}

// fillFrom takes another record's bins for the time that the node's own lacks.
func (n *Node) fillFrom(other *Node) {
	for bin := range other.Bins.Len() {
		if when := other.Bins.Covered(bin); n.Covered.Overlap(when) == 0 && !n.Covered.Covers(when) {
			var cells HostFigures
			for i := range cells {
				cells[i] = other.Bins.Cell(bin, i)
			}
			n.addCells(when, &cells)
		}
	}
}

// Node is the host's side of one of the run's hosts, or nil.
func (r *Run) Node(host string) *Node {
	if i := slices.IndexFunc(r.Nodes, func(n *Node) bool { return n.Name == host }); i >= 0 {
		return r.Nodes[i]
	}
	return nil
}
