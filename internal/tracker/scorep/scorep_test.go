package scorep

// The plugins as a whole are tested in cmd/tracker, with a host that plays Score-P.

import (
	"maps"
	"math"
	"testing"
	"time"

	"gputrack/internal/metric"
	"gputrack/internal/tracker/host"
)

func TestScorePsMemoryIsReadAsItIsWritten(t *testing.T) {
	for text, want := range map[string]int{"": 16, "64M": 64, "1 GB": 1024, "2048k": 2, "much": 16} {
		t.Setenv(totalMemoryVariable, text)
		if got := totalMemoryMiB(); got != want {
			t.Errorf("%q gives %d MiB, want %d", text, got, want)
		}
	}
}

func TestValuesHaveTheUnitsOfScorePsOwnPlugin(t *testing.T) {
	if got := encodingOf(metric.Power).bits(250.125); got != 250125 {
		t.Errorf("250.125 W are %d mW", got)
	}
	if got := encodingOf(metric.Memory).bits(1.5); got != 3<<19 {
		t.Errorf("1.5 MiB are %d bytes", got)
	}
	if got := math.Float64frombits(encodingOf(metric.CPU).bits(0.25)); got != 0.25 {
		t.Errorf("0.25 cores are %v", got)
	}
}

func TestUnknownAndEarlierValuesGiveNoRecord(t *testing.T) {
	c := counter{Metric: metric.Power}
	records := c.appendValue(nil, 2*time.Second, 100)
	records = c.appendValue(records, time.Second, 100)
	records = c.appendValue(records, 3*time.Second, math.NaN())
	if len(records) != recordSize {
		t.Errorf("there are %d records, want 1", len(records)/recordSize)
	}
}

func TestTheHostsRatesArePerSecondFromTheSecondReadingOn(t *testing.T) {
	c := hostCall{readAt: 10 * time.Second, reading: host.Reading{
		CPUSeconds: 6, ReadBytes: 8 * mebibyte, WrittenBytes: 2 * mebibyte,
		CoresAllowed: 16, MemoryBytes: 100 * mebibyte, LimitBytes: 500 * mebibyte,
	}}
	want := metric.Values{metric.CPUAllowed.Name: 16, metric.HostMemory.Name: 100, metric.HostMemoryLimit.Name: 500}
	if got := c.values(); !maps.Equal(got, want) {
		t.Errorf("the first reading gives %v, want %v", got, want)
	}

	c.previousAt = 8 * time.Second
	maps.Copy(want, metric.Values{metric.CPU.Name: 3, metric.Read.Name: 4, metric.Write.Name: 1})
	if got := c.values(); !maps.Equal(got, want) {
		t.Errorf("a later reading gives %v, want %v", got, want)
	}
}
