package scorep

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"gputrack/internal/metric"
)

// logVariable names where the ordinary log goes, as --output does.
const logVariable = "GPUTRACK_SCOREP_LOG"

type mode int

const (
	polled mode = iota
	sampling
	synchronous
)

var plugins = map[string]mode{"nvml_plugin": polled, "nvml_sampling_plugin": sampling, "nvml_sync_plugin": synchronous}

const (
	defaultInterval = 50 * time.Millisecond
	// drainInterval is the longest for the sampling plugin: the power buffer holds about 2.4 s.
	drainInterval = time.Second
	// sensorReuse is half the period of the quickest sensor, that of power.
	sensorReuse = 10 * time.Millisecond
)

// settings is what the environment asks of one plugin.
type settings struct {
	mode     mode
	metrics  []metric.Metric
	interval time.Duration // between polls; if synchronous, for which a reading is reused
	log      string        // empty if this plugin keeps none
	faults   []string      // in what was asked
}

func readSettings(plugin string, getenv func(string) string) settings {
	s := settings{mode: plugins[plugin]}
	list := func(variable string) []string {
		separators := cmp.Or(getenv("SCOREP_METRIC_PLUGINS_SEP"), ",")
		return strings.FieldsFunc(getenv(variable), func(r rune) bool { return strings.ContainsRune(separators, r) })
	}
	variable := "SCOREP_METRIC_" + strings.ToUpper(plugin)
	for _, token := range list(variable) {
		metrics, err := resolve(token)
		if err != nil {
			s.faults = append(s.faults, err.Error())
		}
		for _, m := range metrics {
			if !s.asks(m) {
				s.metrics = append(s.metrics, m)
			}
		}
	}
	if len(s.metrics)+len(s.faults) == 0 {
		s.faults = append(s.faults, variable+" names no metric; set it to a list such as power_usage,mem_used")
	}
	s.readInterval(variable+"_INTERVAL", getenv)

	// What concerns the whole run falls to the first of our plugins.
	ours := slices.DeleteFunc(list("SCOREP_METRIC_PLUGINS"), func(name string) bool { _, is := plugins[name]; return !is })
	if len(ours) == 0 || ours[0] == plugin {
		s.log = getenv(logVariable)
		if !isTrue(getenv("SCOREP_ENABLE_TRACING")) || isTrue(cmp.Or(getenv("SCOREP_ENABLE_PROFILING"), "true")) {
			s.faults = append(s.faults, "Score-P records these metrics only with SCOREP_ENABLE_TRACING=true and SCOREP_ENABLE_PROFILING=false")
		}
	}
	return s
}

func (s *settings) asks(m metric.Metric) bool { return slices.ContainsFunc(s.metrics, m.Is) }

func (s *settings) readInterval(variable string, getenv func(string) string) {
	switch {
	case s.mode == polled:
		s.interval = defaultInterval
	case s.mode == sampling:
		s.interval = drainInterval
	case !slices.ContainsFunc(s.metrics, followsAllocations):
		s.interval = sensorReuse
	}
	if text := strings.TrimSpace(getenv(variable)); text != "" {
		if given, err := time.ParseDuration(strings.TrimSuffix(text, "ms") + "ms"); err == nil && given >= 0 {
			s.interval = given
		} else {
			s.faults = append(s.faults, fmt.Sprintf("%s=%s is not a number of milliseconds; the default is used", variable, text))
		}
	}
	if s.mode != synchronous {
		s.interval = max(s.interval, time.Millisecond)
	}
	if s.mode == sampling {
		s.interval = min(s.interval, drainInterval)
	}
}

// followsAllocations is true of what can change at any moment, and has no sensor's period.
func followsAllocations(m metric.Metric) bool {
	return m.Is(metric.Memory) || m.Source.Call == metric.FreeMemory
}

// resolve returns the metrics that a token stands for.
func resolve(token string) (metrics []metric.Metric, err error) {
	switch token = strings.TrimSpace(token); {
	case token == "":
		return nil, nil
	case strings.EqualFold(token, metric.Capacity.Name):
		return []metric.Metric{metric.Capacity}, nil
	}
	selection, err := metric.Select([]string{token})
	for _, m := range metric.All {
		if selection.Asked[m.String()] {
			metrics = append(metrics, m)
		}
	}
	return metrics, err
}

// isTrue reads a switch as Score-P does.
func isTrue(text string) bool {
	number, _ := strconv.Atoi(text)
	return number != 0 || slices.Contains([]string{"true", "yes", "on"}, strings.ToLower(text))
}

// speaksForNode is false on the ranks that would only repeat the first one's messages.
func speaksForNode(getenv func(string) string) bool {
	return cmp.Or(getenv("OMPI_COMM_WORLD_LOCAL_RANK"), getenv("MPI_LOCALRANKID"), getenv("SLURM_LOCALID"), "0") == "0"
}
