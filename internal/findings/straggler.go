package findings

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"gputrack/internal/analyze"
	"gputrack/internal/stats"
)

// comparison is a quantity in which a GPU can differ from its peers.
type comparison struct {
	quantity   int
	name, unit string
	key        string
	least      func(median float64) float64 // the distance that counts as unlike
}

var comparisons = []comparison{
	{analyze.UtilBins, "utilisation", "%", "utilization_percent", func(float64) float64 { return stragglerUtilPoints }},
	{analyze.PowerBins, "power", " W", "power_W", func(median float64) float64 { return stragglerPowerShare * median }},
}

// oddity is how one GPU stands out.
type oddity struct {
	comparison
	when       stats.Interval
	own, peers stats.Summary
	share      float64
}

func stragglers(r *analyze.Run) (all []Finding) {
	var odd groups
	worst := map[string]oddity{}
	for _, peers := range peerGroups(r) {
		for i, o := range compare(peers) {
			if o == nil {
				continue
			}
			key := fmt.Sprint(o.name, o.own.Mean() > o.peers.Mean())
			odd.get(key).add(peers[i], o.when, unknown, unknown)
			if w, ok := worst[key]; !ok || o.distance() > w.distance() {
				worst[key] = *o
				g := odd.get(key)
				g.GPUs[0], g.GPUs[len(g.GPUs)-1] = g.GPUs[len(g.GPUs)-1], g.GPUs[0]
			}
		}
	}
	for _, key := range odd.keys {
		g, o := odd.get(key), worst[key]
		message := fmt.Sprintf("%s ran at %.0f%s %s while its peers ran at %.0f%s.",
			describe(g.GPUs[0]), o.own.Mean(), o.unit, o.name, o.peers.Mean(), o.unit)
		if len(g.GPUs) > 1 {
			message = fmt.Sprintf("%s were unlike their peers, most of all: %s", g.who(), message)
		}
		all = append(all, g.finding("straggler",
			map[string]float64{o.key: o.own.Mean(), "peers_" + o.key: o.peers.Mean(), "time_percent": 100 * o.share},
			message, "Check how the work is divided among the ranks; if it is even, try the job without that GPU.")...)
	}
	return all
}

func (o oddity) distance() float64 { return math.Abs(o.own.Mean() - o.peers.Mean()) }

// peerGroups sorts the GPUs that did work by model.
func peerGroups(r *analyze.Run) (all [][]*analyze.GPU) {
	places := map[string]int{}
	for _, g := range r.GPUs {
		if g.Board != "" || g.Shared || len(g.Covered) == 0 || isUnused(g) {
			continue
		}
		key := g.Model + "\n" + g.Log
		if _, ok := places[key]; !ok {
			places[key], all = len(all), append(all, nil)
		}
		all[places[key]] = append(all[places[key]], g)
	}
	return all
}

// compare returns for each GPU how it stands out, or nil.
func compare(peers []*analyze.GPU) []*oddity {
	extent, _ := extentOf(peers[0])
	for _, g := range peers {
		own, _ := extentOf(g)
		extent = extent.Hull(own)
	}
	found := make([]*oddity, len(peers))
	if len(peers) < stragglerMinPeers {
		return found
	}
	for _, c := range comparisons {
		above, below, working := make([]oddity, len(peers)), make([]oddity, len(peers)), make([]float64, len(peers))
		for slice := range int64(stragglerSlices) {
			when := stats.Interval{From: extent.From + extent.Length()*slice/stragglerSlices, To: extent.From + extent.Length()*(slice+1)/stragglerSlices}
			values := workingValues(peers, when, c.quantity)
			median, spread := medianAndSpread(values)
			for i, value := range values {
				if math.IsNaN(value - median) {
					continue
				}
				working[i]++
				if o := &above[i]; math.Abs(value-median) >= max(c.least(median), stragglerSpreads*spread) {
					if value < median {
						o = &below[i]
					}
					o.add(when, value, median)
				}
			}
		}
		for i := range peers {
			for _, o := range []*oddity{&above[i], &below[i]} {
				count := o.own.Count()
				o.comparison, o.share = c, count/working[i]
				if found[i] == nil && count >= stragglerMinSlices && o.share >= stragglerPersistent && o.when.Length() >= stragglerMinTime {
					found[i] = o
				}
			}
		}
	}
	return found
}

func (o *oddity) add(when stats.Interval, own, peers float64) {
	if o.own.Count() == 0 {
		o.when = when
	}
	o.when = o.when.Hull(when)
	o.own.Add(own)
	o.peers.Add(peers)
}

// workingValues gives each GPU's mean in a slice of time: NaN where it is idle,
// which is another finding, and all NaN unless the job as a whole is working.
func workingValues(peers []*analyze.GPU, when stats.Interval, quantity int) []float64 {
	values, utils := make([]float64, len(peers)), make([]float64, len(peers))
	for i, g := range peers {
		values[i], utils[i] = g.Bins.Over(when, quantity).Mean(), g.Bins.Over(when, analyze.UtilBins).Mean()
		if utils[i] < analyze.IdleUtil {
			values[i] = unknown
		}
	}
	if median, _ := medianAndSpread(utils); !(median >= stragglerWorkUtil) {
		return slices.Repeat([]float64{unknown}, len(peers))
	}
	return values
}

// medianAndSpread is unknown for too few peers. The spread is the median distance from the median.
func medianAndSpread(values []float64) (median, spread float64) {
	known := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	if len(known) < stragglerMinPeers {
		return unknown, unknown
	}
	median = medianOf(known)
	for i, value := range known {
		known[i] = math.Abs(value - median)
	}
	return median, medianOf(known)
}

// medianOf sorts values. Of an even number it takes the middle between the two
// in the middle, so that two camps of peers have no odd one out.
func medianOf(values []float64) float64 {
	slices.Sort(values)
	return (stat.Quantile(0.5, stat.Empirical, values, nil) + values[len(values)/2]) / 2
}
