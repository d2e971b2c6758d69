package analyze

import (
	"fmt"
	"testing"
	"time"

	"gputrack/internal/csvlog"
	"gputrack/internal/metric"
	"gputrack/internal/reader/window"
)

// samplesUntil has a sample of GPU A each second. The power in watts is that second.
func samplesUntil(last int) string {
	text := "time_stamp,unix_time_s,host,gpu_uuid,metric,value\n"
	for second := range last + 1 {
		at := march.Add(time.Duration(second) * time.Second)
		text += fmt.Sprintf("%s,%d,node,A,%s,%d\n", at.Format(csvlog.TimeLayout), at.Unix(), metric.SamplePower, second)
	}
	return text
}

func TestTheDriversSamplesAreThoseOfTheWindow(t *testing.T) {
	request := requestFor(t, minutes(0, 3, always(process(1, "5", 5, 5))), samplesUntil(180))
	request.Samples = true
	request.Window, _ = window.Parse("+1m", "+2m")
	bins := mustRun(t, request).GPUs[0].PowerSamples
	if bins == nil {
		t.Fatal("the GPU has no samples")
	}
	lowest, highest := bins.Cell(0, 0).Min(), bins.Cell(bins.Len()-1, 0).Max()
	expectFigures(t, "samples", []float64{lowest, highest}, []float64{60, 120}, 0)
}

func TestSamplesOfAPartOfTheTimeAreNotShown(t *testing.T) {
	request := requestFor(t, minutes(0, 3, always(process(1, "5", 5, 5))), samplesUntil(100))
	request.Samples = true
	if mustRun(t, request).GPUs[0].PowerSamples != nil {
		t.Error("samples of 100 s stand for 180")
	}
}
