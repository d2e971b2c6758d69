package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gputrack/internal/metric"
	"gputrack/internal/plot"
)

// Drawing returns the picture of q, or an error that says why there is none.
func (r *Report) Drawing(q Quantity) (plot.Drawing, error) {
	if q.Name == overview.Name {
		return r.overview()
	}
	return r.Figure(q)
}

func (r *Report) overview() (*plot.Overview, error) {
	o := new(plot.Overview)
	all := AllQuantities()
	for _, name := range []string{util.Name, memory.Name, power.Name, metric.CPU.Name} {
		i := slices.IndexFunc(all, func(q Quantity) bool { return q.Name == name })
		if i < 0 {
			continue
		}
		if f, absent := r.Figure(all[i]); absent == nil {
			f.Title = cmp.Or(r.Title, overview.Label)
			o.Panels = append(o.Panels, f)
		}
	}
	if o.Panels == nil {
		return nil, fmt.Errorf("there is no %s plot: the log has no times, or no utilisation, memory or power", overview.Name)
	}
	for _, f := range r.Findings {
		o.Marks = append(o.Marks, plot.Mark{Text: kindInWords(f.Kind), From: f.When.From, To: f.When.To})
	}
	return o, nil
}

var kindInWords = strings.NewReplacer("_", " ", "gpu", "GPU", "utilization", "utilisation").Replace
