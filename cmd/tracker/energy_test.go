package main

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"testing"
)

// closingWh is the energy in a wrapped command's closing lines.
func (p *process) closingWh() float64 {
	p.n.Helper()
	match := regexp.MustCompile(`energy: ([\d.]+) Wh`).FindStringSubmatch(p.stderr.String())
	if match == nil {
		p.n.Fatal("the closing lines have no energy")
	}
	wattHours, err := strconv.ParseFloat(match[1], 64)
	p.n.must(err)
	return wattHours
}

func TestEnergyIsTheGPUsWhateverItsCounterDoes(t *testing.T) {
	for name, c := range map[string]struct {
		scenario    string
		moduleWatts float64
		refused     bool
	}{
		"sound":        {scenario: "gpu power=360"},
		"Grace Hopper": {scenario: "gpu power=360 module=240", moduleWatts: 600},
		"stuck":        {scenario: "gpu power=360 stuck=1", refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.play("%s\nproc pid=11", c.scenario)
			tracker := n.tracker("-a", "-o", "log.csv", "--poll", "100ms", "-i", "3650d", "--", "sleep", "5")
			tracker.wantExit(0)
			reader := n.command(builtReader(n), "--format", "json", "--no-plots", "log.csv").start()
			reader.wantExit(0)
			var got struct {
				Totals struct {
					figures
					ModuleWh float64 `json:"module_energy_Wh"`
				}
			}
			n.must(json.Unmarshal([]byte(reader.stdout.String()), &got))
			want := 360 * got.Totals.Hours
			n.wantNear("the reader's energy", got.Totals.EnergyWh, want, want/10)
			n.wantNear("the closing lines' energy", tracker.closingWh(), got.Totals.EnergyWh, want/100)
			n.wantNear("the module's energy", got.Totals.ModuleWh, c.moduleWatts*got.Totals.Hours, want/5)
			for _, p := range []*process{tracker, reader} {
				if warned := regexp.MustCompile(`counter`).MatchString(p.stderr.String()); warned != c.refused {
					t.Errorf("%s said\n%s", p.Args[0], &p.stderr)
				}
			}
		})
	}
}

func TestGPUIsFullAtUsedPlusFree(t *testing.T) {
	n := newNode(t)
	// The driver reserves 512 MiB, so a full GPU has only 87% of its total in use.
	n.play("gpu total=4096\nproc pid=11 mib=3570")
	n.record("-a", "--", "sleep", "1").wantExit(0)
	n.wantAll(n.log(), "gpu_memory_total_MiB=4096", "gpu_memory_usable_MiB=3584")
	got := n.report("log.csv").Findings
	if !slices.ContainsFunc(got, func(f struct{ Kind string }) bool { return f.Kind == "near_capacity" }) {
		t.Errorf("the findings are %v", got)
	}
}

func TestCounterIsWithheldUntilTheDriverTellsWhoseItIs(t *testing.T) {
	t.Parallel()
	for name, code := range map[string]int{"timeout": 10, "lost": 15} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.play("gpu module=240\nfail call=FieldValues code=%d", code)
			tracker := n.record()
			n.awaitRows(3)
			n.play("gpu module=240")
			n.await("a reading of the counter", func() bool {
				rows := n.soFar("log.csv")
				return rows.highest("module_energy_counter_J") > 0 || rows.highest("energy_counter_J") > 0
			})
			tracker.stop()
			n.wantAll(n.log(), "energy_counter_J=")
		})
	}
}
