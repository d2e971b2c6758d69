package findings

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"gputrack/internal/analyze"
	"gputrack/internal/csvlog"
	"gputrack/internal/input"
	"gputrack/internal/metric"
	"gputrack/internal/synth"
)

// scenario is a made-up run. Its shapes and the sizes of its faults are drawn
// from ranges that are meant to be plausible, not fitted to the thresholds.
type scenario struct {
	synth.Log
	*rand.Rand
}

func (s *scenario) between(low, high float64) float64 { return low + (high-low)*s.Float64() }

func (s *scenario) stepsOf(d time.Duration) int { return int(d / s.Step) }

// alter changes the states of one GPU, or of all for -1.
func (s *scenario) alter(victim int, change func(step int, state *synth.State)) {
	before := s.State
	s.State = func(gpu, step int) synth.State {
		state := before(gpu, step)
		if gpu == victim || victim < 0 {
			change(step, &state)
		}
		return state
	}
}

func stopWork(state *synth.State) { state.Util, state.Power = 0, 75 }

// healthy has all that looks like a fault and is none: a start-up ramp,
// checkpoints, an allocator's steps, spikes, uneven GPUs, noise and brief throttling.
func healthy(seed uint64, leastGPUs int) *scenario {
	s := &scenario{Rand: rand.New(rand.NewPCG(seed, 7))}
	length := time.Duration(math.Exp(s.between(math.Log(2), math.Log(300))) * float64(time.Hour))
	s.Log = synth.Log{GPUs: max(leastGPUs, []int{1, 2, 3, 4, 4, 8}[s.IntN(6)]), Start: time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC), Steps: 240 + s.IntN(300)}
	s.Step = (length / time.Duration(s.Steps)).Round(time.Second)

	level, util, noise := s.between(3000, 50000), s.between(45, 97), s.between(0.005, 0.1)
	ramp, startUp := s.between(0.005, 0.2)*float64(s.Steps), s.stepsOf(time.Duration(s.between(0, 8)*float64(time.Minute)))
	period, pause := s.Steps/(4+s.IntN(12)), s.stepsOf(time.Duration(s.between(0.5, 20)*float64(time.Minute)))
	allocations := []int{s.IntN(s.Steps), s.IntN(s.Steps), s.IntN(s.Steps)}[:s.IntN(4)]
	sawtooth, wave, phaseAt := s.between(0, 0.1)*float64(s.IntN(2)), s.between(0, 0.2), s.IntN(2*s.Steps)
	var biases []float64
	for range s.GPUs {
		biases = append(biases, s.between(0.94, 1.06))
	}
	s.State = func(gpu, step int) synth.State {
		memory := level * (1 - 0.9*math.Exp(-3*float64(step)/ramp)) * (1 + sawtooth*float64(step%period)/float64(period) + noise/10*s.NormFloat64())
		for _, at := range allocations {
			if step > at {
				memory += level / 20
			}
		}
		if gpu == 0 {
			memory += 2000 // rank 0 holds more
		}
		if s.IntN(200) == 0 {
			memory += 6000
		}
		busy := util * biases[gpu] * (1 - wave*math.Abs(math.Sin(float64(step)/40))) * (1 + noise*s.NormFloat64())
		if step > phaseAt {
			busy *= 0.7
		}
		busy = min(100, max(5, busy))
		state := synth.State{Memory: math.Round(memory), Util: busy, Power: (80 + 5.5*busy) * biases[gpu]}
		if s.IntN(50) == 0 {
			state.Throttle = metric.ThrottleSWPowerCap
		}
		if step < startUp || step > period && step%period < min(pause, period/4) {
			stopWork(&state)
		}
		return state
	}
	return s
}

// plants put one fault of a kind on one GPU.
var plants = map[string]func(s *scenario, victim int){
	"unused_gpu": func(s *scenario, victim int) {
		s.alter(victim, func(_ int, state *synth.State) { *state = synth.State{Power: 70} })
	},
	"idle": func(s *scenario, victim int) {
		steps := max(s.stepsOf(45*time.Minute), int(s.between(0.05, 0.4)*float64(s.Steps)))
		from := []int{0, s.IntN(s.Steps - steps), s.Steps - steps}[s.IntN(3)]
		s.alter([]int{victim, -1}[s.IntN(2)], func(step int, state *synth.State) {
			if step >= from && step < from+steps {
				stopWork(state)
			}
		})
	},
	"straggler": func(s *scenario, victim int) {
		factor, othersWait := s.between(0.3, 0.6), s.IntN(2) == 0
		for gpu := range s.GPUs {
			if (gpu == victim) != othersWait {
				s.alter(gpu, func(_ int, state *synth.State) {
					state.Util, state.Power = state.Util*factor, 75+(state.Power-75)*factor
				})
			}
		}
	},
	"throttled": func(s *scenario, victim int) {
		share, reason := s.between(0.15, 0.9), []metric.Throttle{metric.ThrottleSWPowerCap, metric.ThrottleSWThermal, metric.ThrottleHWSlowdown}[s.IntN(3)]
		s.alter(victim, func(_ int, state *synth.State) {
			if s.Float64() < share {
				state.Throttle = reason
			}
		})
	},
	"memory_growth": func(s *scenario, victim int) {
		total, from := s.between(0.15, 0.6)*s.State(victim, s.Steps/2).Memory, s.IntN(s.Steps/3)
		s.alter(victim, func(step int, state *synth.State) {
			state.Memory += math.Round(total * float64(max(0, step-from)) / float64(s.Steps-from))
		})
	},
	"near_capacity": func(s *scenario, victim int) {
		at, peak := s.IntN(s.Steps), math.Round(s.between(0.955, 0.999)*synth.CapacityMiB)
		s.alter(victim, func(step int, state *synth.State) {
			if step == at {
				state.Memory = peak
			}
		})
	},
	"gap": func(s *scenario, _ int) {
		from, steps := 1+s.IntN(s.Steps/2), 6+s.IntN(60)
		s.alter(-1, func(step int, state *synth.State) { state.Unrecorded = step >= from && step < from+steps })
	},
	"gpu_fault": func(s *scenario, victim int) {
		at, event := s.IntN(s.Steps), []string{csvlog.EventGPULost, "xid:79", "xid:48"}[s.IntN(3)]
		s.alter(victim, func(step int, state *synth.State) {
			if step == at {
				state.Event = event
			}
		})
	},
}

func findingsOf(t *testing.T, logs ...synth.Log) []Finding {
	t.Helper()
	var text bytes.Buffer
	for _, l := range logs {
		l.WriteFormat1(&text)
	}
	files, _ := input.Find([]string{input.Stdin}, &text, false)
	var found List
	defer files[0].Close()
	result, err := analyze.Analyze(&analyze.Request{Judge: found.Judge, Files: files, By: analyze.ByGPU})
	if err != nil {
		t.Fatal(err)
	}
	return found.Of(result)
}

const runs = 200

func TestHealthyRunsAreLeftAlone(t *testing.T) {
	t.Parallel()
	alarms := 0
	for seed := range uint64(runs) {
		if found := findingsOf(t, healthy(seed, 1).Log); len(found) > 0 {
			alarms++
			t.Logf("seed %d: %s", seed, found[0].Message)
		}
	}
	if t.Logf("%d of %d healthy synthetic runs have a finding", alarms, runs); alarms > runs/100 {
		t.Error("that is more than 1%")
	}
}

func TestPlantedFaultsAreFound(t *testing.T) {
	t.Parallel()
	kinds := []string{"unused_gpu", "idle", "straggler", "throttled", "memory_growth", "near_capacity", "gap", "gpu_fault"}
	found := 0
	for run := range runs {
		kind := kinds[run%len(kinds)]
		s := healthy(uint64(runs+run), map[string]int{"straggler": 4}[kind])
		victim := s.IntN(s.GPUs)
		plants[kind](s, victim)
		if slices.ContainsFunc(findingsOf(t, s.Log), func(f Finding) bool {
			return f.Kind == kind && slices.ContainsFunc(f.GPUs, func(g *analyze.GPU) bool { return g.ID == s.UUID(victim) })
		}) {
			found++
		} else {
			t.Logf("run %d: missed %s", run, kind)
		}
	}
	if t.Logf("%d of %d faults planted in synthetic runs were found", found, runs); found < runs*95/100 {
		t.Error("that is less than 95%")
	}
}

func tenHours(node, gpus int, state func(gpu, step int) synth.State) synth.Log {
	return synth.Log{Node: node, GPUs: gpus, Start: time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC), Step: 10 * time.Minute, Steps: 61, State: state}
}

func TestManyIdleGPUsAreOneFindingWithTheirCost(t *testing.T) {
	var nodes []synth.Log
	for node := range 64 {
		nodes = append(nodes, tenHours(node, 8, func(_, step int) synth.State {
			if step > 48 {
				return synth.State{Power: 100}
			}
			return synth.State{Memory: 1000, Power: 500, Util: 90}
		}))
	}
	found := findingsOf(t, nodes...)
	if len(found) != 1 || found[0].Message != "512 GPUs stood idle at the end, for up to 2 h." || found[0].GPUHours != 1024 || math.Abs(found[0].KWh-102.4) > 1e-9 {
		t.Errorf("got %d findings: %+v", len(found), found[0].Message)
	}
}

func TestEvidenceIsTheTruth(t *testing.T) {
	found := findingsOf(t, tenHours(3, 4, func(gpu, step int) synth.State {
		s := synth.State{Memory: 20000, Power: 500, Util: 90}
		switch {
		case gpu == 0:
			s.Memory += 100 * float64(step)
		case gpu == 1:
			s.Util = 40
		case gpu == 2 && step > 45:
			s.Throttle = metric.ThrottleHWThermal
		}
		return s
	}))
	var got []string
	for _, f := range found {
		got = append(got, fmt.Sprintf("%s %s", f.Kind, f.Message[len("GPU-12345678 "):]))
	}
	want := []string{
		"memory_growth (node003, index 0, rank 12) kept gaining memory, by 600 MiB an hour; at that rate, capacity is 3 d 21 h away.",
		"straggler (node003, index 1, rank 13) ran at 40% utilisation while its peers ran at 90%.",
		"throttled (node003, index 2, rank 14) ran slower under a thermal limit for 25% of the time.",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}
