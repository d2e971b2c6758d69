package analyze

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"gputrack/internal/csvlog"
	"gputrack/internal/input"
	"gputrack/internal/stats"
)

// MaxSampledWindow is the longest window whose power is drawn from the
// driver's samples. In a longer one, the rows' min and max show the same.
const MaxSampledWindow = stats.Hour

func isCompanionName(f *input.File) bool {
	name := filepath.Base(f.Name)
	return strings.Contains(name, csvlog.SamplesSuffix) || strings.Contains(name, csvlog.NetSuffix)
}

// companionsOf lists the files of one kind that were named, or that stand beside a log.
func companionsOf(logs, named []source, kind csvlog.Kind, suffix string) (files []*input.File) {
	for _, log := range logs {
		if f := log.Beside(suffix); f != nil && !slices.ContainsFunc(files, f.Same) {
			files = append(files, f)
		}
	}
	for _, s := range named {
		if s.kind == kind && !slices.ContainsFunc(files, s.Same) {
			files = append(files, s.File)
		}
	}
	return files
}

func (r *run) readCompanions(logs, named []source) ([]*Port, error) {
	if r.Samples && len(r.Phases) == 0 && r.covered.last.Micros-r.covered.first.Micros <= MaxSampledWindow && (r.accepted || !r.Window.IsOpen()) {
		sampled := noExtent
		for _, f := range companionsOf(logs, named, csvlog.SamplesLog, csvlog.SamplesSuffix) {
			if err := r.readCompanion(f, func(rows []csvlog.Record) error { r.addSample(&rows[0], &sampled); return nil }); err != nil {
				return nil, err
			}
		}
		if !r.accepted && sampled.first.Known() {
			r.accepted, r.covered = true, sampled
			r.warnings.once("the window holds no whole span of the log, so there are no statistics; the power plot shows the driver's samples")
		}
	}
	ports := portTable{}
	if r.Network {
		for _, f := range companionsOf(logs, named, csvlog.NetLog, csvlog.NetSuffix) {
			if err := r.readCompanion(f, func(rows []csvlog.Record) error { return r.addTraffic(ports, &rows[0]) }); err != nil {
				return nil, err
			}
		}
	}
	return slices.SortedFunc(maps.Values(ports), func(a, b *Port) int {
		return cmp.Or(compareNames(a.Host, b.Host), compareNames(a.Name, b.Name))
	}), nil
}

// readCompanion lets a companion log be empty: the GPU may have had no samples to give.
func (r *run) readCompanion(f *input.File, observe func([]csvlog.Record) error) error {
	err := r.read(f, observe)
	if err != nil && canPassOver(f, err) {
		r.warnings.add("skipped file", "%v", err)
		return nil
	}
	return err
}

func (c *collector) addSample(row *csvlog.Record, sampled *extent) {
	l, at := row.Labels, stats.Interval{From: row.Time, To: row.Time}
	if l.Metric != csvlog.SamplePower || row.Time == csvlog.NoTime || !c.inWindow(at, row.Offset) {
		return
	}
	t := c.tracks[trackKey{id: l.GPU}]
	if t == nil || c.accepted && (row.Time < c.covered.first.Micros-stats.Minute || row.Time > c.covered.last.Micros+stats.Minute) {
		return
	}
	if t.PowerSamples == nil {
		t.PowerSamples, t.listed = stats.NewBins(1, c.binLimit), true
	}
	watts := row.Value(csvlog.SampleValue)
	t.PowerSamples.Cells(at)[0].Add(watts, watts, watts, 1)
	sampled.include(row.Time, row.Time, row.Offset)
}

type portKey struct{ host, name string }

type portTable map[portKey]*Port

// addTraffic counts a port's bytes once, though each task of a node may have logged them.
func (c *collector) addTraffic(ports portTable, row *csvlog.Record) error {
	l, seconds := row.Labels, row.Value(csvlog.Span)
	if l.Layout.Kind != csvlog.NetLog || !l.Layout.Spans || !(seconds > 0) || !selected(c.request.Jobs, l.Job) {
		return nil
	}
	span := stats.Interval{From: row.Time - microsOf(seconds), To: row.Time}
	if !c.inWindow(span, row.Offset) {
		return nil
	}
	key := portKey{l.Host, l.Port}
	if ports[key] == nil {
		if len(ports) == MaxGPUs {
			return fmt.Errorf("goes past the limit of %d different ports", MaxGPUs)
		}
		ports[key] = &Port{Host: l.Host, Name: l.Port, Fabric: l.Fabric, Bins: stats.NewBins(2, binLimitFor(2*len(ports)))}
	}
	port := ports[key]
	if span.Length() == 0 || port.Covered.Covers(span) {
		return nil
	}
	fresh := 1 - float64(port.Covered.Overlap(span))/float64(span.Length())
	port.Covered.Add(span)
	cells := port.Bins.Cells(span)
	for i, traffic := range []*Traffic{SentBins: &port.Sent, ReceivedBins: &port.Received} {
		if bytes := row.Value(csvlog.SentBytes + csvlog.Field(i)); bytes >= 0 {
			rate := bytes / seconds / 1e6
			traffic.bytes += bytes * fresh
			traffic.seconds += seconds * fresh
			traffic.Rate.Add(rate)
			cells[i].Add(rate, rate, rate, seconds)
		}
	}
	return nil
}
