package csvlog

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gputrack/internal/words"
)

// calibrationRounds is how many rounds show what a pause between rounds looks like.
const calibrationRounds = 64

// rounds numbers the GPUs of a log in which they simply take turns. Pauses cut
// the rows into bursts, and a burst is a round as a rule. The rows between two
// such rounds are counted off if they come out even, as when a GPU answered late,
// and are else dropped, so that a round that was cut short shifts no later one.
type rounds struct {
	size    int
	next    stage
	outcome *Outcome

	early        []Record // the rows that wait for calibration
	pause, usual int64    // a step between rows that ends a burst, and the usual such step; 0 before calibration
	checked      bool     // pauses tell the rounds apart
	rows         []Record // since the last whole round
	burst        int      // where the latest burst begins among them
	previous     Record
	inStep       bool // the rows follow a whole round, with no line between
	numbered     map[numberedKey]*Labels
}

type numberedKey struct {
	labels *Labels
	gpu    int
}

func (s *rounds) take(records []Record) (err error) {
	for i := 0; i < len(records) && err == nil; i++ {
		switch r := &records[i]; {
		case r.Labels.Layout.NamesGPU || r.Labels.Layout.Kind != GPULog:
			err = s.next.take(records[i : i+1])
		case r.Labels.Layout.Processes:
			err = errors.New("lists processes, which do not take turns as GPUs do; leave out --gpus-per-round")
		case s.pause > 0:
			err = s.add(r.clone())
		default:
			if s.early = append(s.early, r.clone()); len(s.early) == calibrationRounds*s.size {
				err = s.calibrate()
			}
		}
	}
	return err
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
			s.pause, s.usual, s.checked = (within+between+1)/2, between, true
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

func (s *rounds) add(r Record) (err error) {
	if r.Labels.message {
		if len(s.rows)-s.burst == s.size {
			err = s.endBurst(false, NoTime)
		}
		return errors.Join(err, s.next.take([]Record{r}))
	}
	if r.AfterHeader || distance(r.Time, s.previous.Time) >= s.pause {
		err = s.endBurst(r.AfterHeader || !s.checked, r.Time)
	}
	if len(s.rows) == 0 {
		s.inStep = s.inStep && r.Line == s.previous.Line+1
	}
	s.previous, s.rows = r, append(s.rows, r)
	if err == nil && !s.checked && len(s.rows) == s.size {
		err = s.settle(len(s.rows), true)
	} else if err == nil && len(s.rows) == calibrationRounds*s.size {
		err = s.endBurst(true, r.Time)
	}
	return err
}

// endBurst is told whether a round certainly begins here, and the next row's time.
func (s *rounds) endBurst(certain bool, next int64) error {
	burst := s.rows[s.burst:]
	// The late end of one round and the start of the next make a burst too, but a slow one.
	if len(burst) == s.size && (s.burst == 0 || distance(burst[0].Time, burst[s.size-1].Time) < s.usual/8) {
		if err := s.settle(s.burst, s.comesOutEven(s.rows[:s.burst], burst[0].Time)); err != nil {
			return err
		}
		return s.settle(s.size, true)
	}
	if s.burst = len(s.rows); certain {
		return s.settle(len(s.rows), s.comesOutEven(s.rows, next))
	}
	return nil
}

// comesOutEven reports whether rows can be counted off. Two short rounds
// are told from a late answer by the usual pause after each.
func (s *rounds) comesOutEven(rows []Record, next int64) bool {
	isUsual := func(a, b int64) bool { return s.checked && distance(distance(a, b), s.usual) < s.usual/7 }
	for i := 1; i < len(rows) && len(rows)%s.size == 0; i++ {
		last, after := i/s.size*s.size+s.size-1, next
		if last+1 < len(rows) {
			after = rows[last+1].Time
		}
		if i%s.size > 0 && (rows[i].Line != rows[i-1].Line+1 ||
			isUsual(rows[i].Time, rows[i-1].Time) && (after == NoTime || distance(after, rows[last].Time) > s.usual*6/7)) {
			return false
		}
	}
	return len(rows)%s.size == 0
}

// settle passes the first n rows on as rounds, or drops them.
func (s *rounds) settle(n int, keep bool) (err error) {
	if len(s.numbered) == 0 || len(s.numbered) > MaxRowsAtOnce {
		s.numbered = map[numberedKey]*Labels{}
	}
	for i := range n {
		if !keep {
			s.outcome.Skipped.add(Problem{Line: s.rows[i].Line, Cause: fmt.Errorf(
				"is in a round of %s rather than %d, so its GPU is not known", words.Count(s.burstAround(i, n), "row"), s.size)})
			continue
		}
		key := numberedKey{s.rows[i].Labels, i % s.size}
		if s.numbered[key] == nil {
			from, index := key.labels, strconv.Itoa(key.gpu)
			s.numbered[key] = &Labels{Layout: from.Layout, GPU: index, Index: index, Model: from.Model, Host: from.Host, PID: NoPID}
		}
		s.rows[i].Labels = s.numbered[key]
	}
	if keep {
		err = s.next.take(s.rows[:n])
	}
	s.rows, s.burst, s.inStep = slices.Delete(s.rows, 0, n), 0, keep && (n > 0 || s.inStep)
	return err
}

// burstAround counts the rows of the burst that holds the i-th of the first n.
func (s *rounds) burstAround(i, n int) int {
	from, to := i, i+1
	for from > 0 && distance(s.rows[from].Time, s.rows[from-1].Time) < s.pause {
		from--
	}
	for to < n && distance(s.rows[to].Time, s.rows[to-1].Time) < s.pause {
		to++
	}
	return to - from
}

func (s *rounds) flush() (err error) {
	if s.pause == 0 {
		err = s.calibrate()
	}
	// The round in which the writer was stopped holds the first GPUs.
	if err == nil && s.checked && s.inStep && s.burst == 0 && len(s.rows) < s.size {
		err = s.settle(len(s.rows), true)
	} else if err == nil {
		err = s.endBurst(true, NoTime)
	}
	if err != nil {
		return err
	}
	return s.next.flush()
}
