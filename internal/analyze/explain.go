package analyze

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gputrack/internal/stats"
	"gputrack/internal/words"
)

// explainNothingSelected says what the logs do hold when the selection finds no row.
func (c *collector) explainNothingSelected() error {
	seen, request := &c.seen, c.request
	for _, selector := range request.GPUs {
		if !slices.Contains(seen.matchedGPUs, selector) {
			return notAmong("GPU", selector, seen.gpus)
		}
	}
	for _, selection := range []struct {
		noun         string
		wanted, seen []string
	}{{"job", request.Jobs, seen.jobs}, {"phase", request.Phases, seen.phases}} {
		for _, name := range selection.wanted {
			if !slices.Contains(selection.seen, name) && (len(selection.seen) < maxNames || !c.accepted) {
				return notAmong(selection.noun, name, selection.seen)
			}
		}
	}
	if c.accepted {
		return nil
	}
	if c.window.IsOpen() {
		return errors.New("no row has the GPU, job and phase that were selected")
	}
	all := noExtent
	for _, log := range c.logs {
		all.include(log.First.Micros, log.First.Micros, log.First.Offset)
		all.include(log.Last.Micros, log.Last.Micros, log.Last.Offset)
	}
	subject := "the logs cover"
	if len(c.logs) == 1 {
		subject = c.logs[0].Name + " covers"
	}
	if seen.spanCutByWindow {
		return fmt.Errorf("the window holds no whole span between two rows, so widen it; %s %s to %s", subject, all.first, all.last)
	}
	return fmt.Errorf("no row is in the window; %s %s to %s", subject, all.first, all.last)
}

func notAmong(noun, name string, seen []string) error {
	if len(seen) == 0 {
		return fmt.Errorf("there is no %s %q: the log names no %ss", noun, name, noun)
	}
	return fmt.Errorf("there is no %s %q; the log has %s", noun, name, words.List(seen))
}

// EnergyTolerance is how far the counter and integrated power may differ without a warning.
const EnergyTolerance = 0.10

// explain says why a figure is unknown or to be doubted.
func (c *collector) explain(r *Result, tracks []*track) {
	warn := func(applies func(*track) bool, format string) {
		var names []string
		for _, t := range tracks {
			if applies(t) {
				names = append(names, t.Short)
			}
		}
		switch {
		case len(names) == len(tracks) && len(names) > 1:
			c.warnings.once(format, "every GPU")
		case len(names) == len(tracks):
			c.warnings.once(format, "the GPU")
		case len(names) > 0 && !tracks[0].hasUUID:
			c.warnings.once(format, "GPU "+words.List(names))
		case len(names) > 0:
			c.warnings.once(format, words.List(names))
		}
	}
	for _, log := range c.logs {
		if !log.First.Known() {
			c.warnings.add("no time", "%s has no date and time, so there is no window, energy or plot for it; add timestamp to nvidia-smi's query, or -o DT to dmon or pmon", log.Name)
		}
	}
	if log := c.logs[0]; len(c.logs) == 1 && log.First == log.Last && slices.ContainsFunc(tracks, func(t *track) bool { return t.SeesProcesses }) {
		c.warnings.once("%s has only its first rows so far; a running tracker adds the next within its interval", log.Name)
	}
	if r.Scope == MixedScope {
		c.warnings.once("some logs are of processes and some of whole GPUs, so their memory is not the same quantity; choose one with --scope")
	}
	warn(func(t *track) bool { return t.Polls == 0 && t.Scope == Tracked },
		"nothing was tracked on %s, so its figures are unknown; --scope gpu gives the whole GPU's")
	warn(func(t *track) bool {
		return t.Polls > 0 && t.Memory.Count() == 0 && t.Scope == WholeGPU && t.HasProcessRows && !t.SeesProcesses
	},
		"the memory of %s is unknown with --scope gpu: the log has only that of processes")
	warn(func(t *track) bool {
		return t.Polls > 0 && t.Memory.Count() == 0 && (t.Scope != WholeGPU || !t.HasProcessRows || t.SeesProcesses)
	}, "the memory of %s is unknown: the log has no reading of it")
	warn(func(t *track) bool { return t.Polls > 0 && t.Power.Count() == 0 },
		"the power of %s is unknown: the log has no reading of it")
	warn(func(t *track) bool { return t.Memory.Count() > 0 && t.Memory.Count() < stats.Complete*t.Polls },
		"some polls of %s have no reading of memory; its figures are of the others")
	warn(func(t *track) bool { share := t.Usage.EnergyShare(); return share > 0 && share < stats.Complete },
		"some polls of %s have no reading of power; its energy leaves that time out")
	warn(func(t *track) bool { return t.Memory.Count() > 1 && math.IsNaN(t.Memory.Std()) },
		"the log lacks the spread of memory within the spans of %s, so its mean is of their last polls and its std is unknown")
	warn(func(t *track) bool { return t.longestSpan.length > 0 && t.Usage.UseShare() < stats.Complete },
		"the processes on %s could not always be listed (the log's note says why), so its time in use is unknown")
	warn(func(t *track) bool { return t.longestSpan.length == 0 && t.Usage.UseShare() < stats.Complete },
		"the utilisation of %s is missing, so its time in use is unknown")
	warn(func(t *track) bool { return t.repeatedRows },
		"some spans of %s stand twice in one log, as after a sort or a merge; each counts once")
	warn(func(t *track) bool { return t.Shared && t.Polls > 0 && t.Scope == Tracked },
		"processes that are not tracked also ran on %s; power, energy and utilisation include theirs")
	warn(func(t *track) bool { return t.ledger.StepsBack() > 0 && !t.ledger.Shuffled() },
		"the clock steps back in the rows of %s, as at the end of daylight saving or in logs that were joined; every row counts, even one that is there twice")
	warn(func(t *track) bool { return t.ledger.Shuffled() },
		"the rows of %s are out of time order, so hours and energy are unknown; sort the log by time to get them")
	if slices.ContainsFunc(tracks, func(t *track) bool { return t.Board != "" }) {
		c.warnings.once("the power and energy of a MIG instance are its whole board's; totals count each board once")
	}
	c.compareEnergyMethods(tracks)
	for _, t := range tracks {
		t.warnOfUnseenPeak(c.warnings)
	}
	if r.By != ByGPU && !slices.ContainsFunc(r.Groups, func(g Group) bool { return g.Name != "" }) {
		c.warnings.once("the log names no %s to group by", strings.ToLower(string(r.By)))
	}
}

func (c *collector) compareEnergyMethods(tracks []*track) {
	for _, t := range tracks {
		if counter, integrated := t.Usage.BothMethods(); math.Abs(counter-integrated) > EnergyTolerance*counter {
			c.warnings.add("energy methods", "the energy counter of %s gives %.4g Wh and its integrated power %.4g Wh, more than %.0f%% apart; the counter is reported, as polls can miss short bursts",
				t.Name, counter, integrated, 100*EnergyTolerance)
		}
	}
}
