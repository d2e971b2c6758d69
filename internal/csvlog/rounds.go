package csvlog

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"gputrack/internal/words"
)

// calibrationRounds is how many rounds show what a pause between rounds looks like.
const calibrationRounds = 64

// rounds numbers the GPUs of a log in which they simply take turns. It starts
// counting afresh at each header and pause, so that a round that was cut short
// costs its own rows and does not shift the later ones.
type rounds struct {
	size    int
	next    stage
	outcome *Outcome

	early    []Record // the rows that wait for calibration
	pause    int64    // a longer step between rows ends a round; 0 before calibration
	checked  bool     // pauses tell the rounds apart
	inStep   bool     // the latest round was whole, and no line has been skipped since
	round    []Record
	lastTime int64
	lastLine int
	numbered map[numberedKey]*Labels
}

type numberedKey struct {
	labels *Labels
	gpu    int
}

func (s *rounds) take(records []Record) error {
	for i := range records {
		r := &records[i]
		var err error
		switch {
		case r.Labels.Layout.NamesGPU || r.Labels.Layout.Kind != GPULog:
			err = s.next.take(records[i : i+1])
		case r.Labels.Layout.Processes:
			err = fmt.Errorf("lists processes, which do not take turns as GPUs do; leave out --gpus-per-round")
		case s.pause > 0:
			err = s.add(r.clone())
		default:
			if s.early = append(s.early, r.clone()); len(s.early) == calibrationRounds*s.size {
				err = s.calibrate()
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// calibrate uses that one step in every round is the pause before the next.
func (s *rounds) calibrate() error {
	var steps []int64
	for i := 1; i < len(s.early); i++ {
		steps = append(steps, distance(s.early[i].Time, s.early[i-1].Time))
	}
	slices.Sort(steps)
	s.pause = math.MaxInt64
	if s.size > 1 && len(s.early) > s.size {
		pauses := max(1, len(steps)/s.size)
		within, between := steps[(len(steps)-pauses)/2], steps[len(steps)-1-pauses/2]
		if between > 3*within {
			s.pause, s.checked = (within+between+1)/2, true
		} else {
			s.outcome.Warnings = append(s.outcome.Warnings, fmt.Sprintf(
				"has no pause in its times after every %d rows, so the rounds cannot be checked: one that was cut short would shift later rows onto the wrong GPUs", s.size))
			if between > 0 {
				s.pause = 10 * between
			}
		}
	}
	for _, r := range s.early {
		if err := s.add(r); err != nil {
			return err
		}
	}
	s.early = nil
	return nil
}

func distance(a, b int64) int64 {
	if a == NoTime || b == NoTime {
		return 0
	}
	return max(a-b, b-a)
}

func (s *rounds) add(r Record) error {
	if r.AfterHeader || distance(r.Time, s.lastTime) >= s.pause {
		s.dropRound()
	}
	s.inStep = s.inStep && r.Line == s.lastLine+1
	s.lastTime, s.lastLine = r.Time, r.Line
	if s.round = append(s.round, r); len(s.round) < s.size {
		return nil
	}
	s.inStep = true
	return s.passRound()
}

func (s *rounds) passRound() error {
	if len(s.numbered) == 0 || len(s.numbered) > MaxRowsAtOnce {
		s.numbered = map[numberedKey]*Labels{}
	}
	for gpu := range s.round {
		key := numberedKey{s.round[gpu].Labels, gpu}
		if s.numbered[key] == nil {
			from, index := key.labels, strconv.Itoa(gpu)
			s.numbered[key] = &Labels{Layout: from.Layout, GPU: index, Index: index, Model: from.Model, Host: from.Host, PID: NoPID}
		}
		s.round[gpu].Labels = s.numbered[key]
	}
	round := s.round
	s.round = s.round[:0]
	return s.next.take(round)
}

func (s *rounds) dropRound() {
	for _, r := range s.round {
		s.inStep = false
		s.outcome.Skipped.add(Problem{Line: r.Line, Cause: fmt.Errorf(
			"is in a round of %s rather than %d, so its GPU is not known", words.Count(len(s.round), "row"), s.size)})
	}
	s.round = s.round[:0]
}

func (s *rounds) flush() error {
	if s.pause == 0 {
		if err := s.calibrate(); err != nil {
			return err
		}
	}
	// The round in which the writer was stopped holds the first GPUs.
	if !s.inStep || !s.checked {
		s.dropRound()
	} else if err := s.passRound(); err != nil {
		return err
	}
	return s.next.flush()
}
