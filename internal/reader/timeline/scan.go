package timeline

import (
	"bytes"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"gputrack/internal/reader/input/spool"
	"gputrack/internal/reader/observe"
)

// Source is a file, and the parts of logs that are in it.
type Source struct {
	observe.File
	parts []*part
	spool *observe.Spool // It is nil if the file is one part that is in time order.

	// Any reading of the file, even a merge, leaves these for the full scan, which need not repeat it.
	whole      *part // This is its one part, once it has been read to the end.
	disordered bool  // It is not one log in time order.
}

// Empty reports whether the scan found no observation.
func (s *Source) Empty() bool { return len(s.parts) == 0 }

// First returns the labels of the first observation.
func (s *Source) First() *observe.Labels { return s.parts[0].first }

// RepeatsReadingsOf reports whether the two have the same power and memory.
func (s *Source) RepeatsReadingsOf(other *Source) bool {
	return slices.EqualFunc(s.parts, other.parts, (*part).hasReadingsOf)
}

// PowerVaries reports whether the source has two different readings of a GPU's power.
func (s *Source) PowerVaries() bool {
	return slices.ContainsFunc(s.parts, func(p *part) bool { return p.power.Max() > p.power.Min() })
}

// Release removes the source's temporary file, which other sources may share.
func (s *Source) Release() {
	if s.spool != nil {
		s.spool.Close()
	}
	s.spool = nil
	s.parts, s.whole = nil, nil
}

// Scan finds the parts of each source, from its first rows or from all. It returns each source's error.
func Scan(sources []*Source, options *observe.Options, full bool) []error {
	failures := make([]error, len(sources))
	cores := runtime.GOMAXPROCS(0)
	var taken atomic.Int64
	var running sync.WaitGroup
	for range min(cores, maxCores, len(sources)) {
		running.Go(func() {
			r := observe.NewReader(options)
			r.Cores = max(1, cores/len(sources))
			r.Peek = !full
			sharedSpool := sync.OnceValues(observe.NewSpool)
			for i := int(taken.Add(1)) - 1; i < len(sources); i = int(taken.Add(1)) - 1 {
				failures[i] = sources[i].scan(r, sharedSpool)
			}
		})
	}
	running.Wait()
	return failures
}

// scan takes the file for one log in time order, as nearly all are. If a row refutes that, a full
// scan copies the file into a spool, from which each part can be read in order.
func (s *Source) scan(r *observe.Reader, sharedSpool func() (*observe.Spool, error)) (err error) {
	if s.whole != nil {
		s.parts = []*part{s.whole}
		return nil
	}
	if !s.disordered {
		survey := newSurvey(s)
		err = survey.read(r)
		s.parts = survey.parts
		if !errors.Is(err, ErrNeedFullScan) {
			return err
		}
	}
	if r.Peek {
		return nil
	}
	if s.spool, err = sharedSpool(); err != nil {
		return err
	}
	return s.copyToSpool(r)
}

// copyToSpool finds the parts of a file that is not in order.
//
// Only the end of the file can show whether its time goes back so often that its rows were shuffled.
// So one finder assumes that they were and one that they were not, and the end decides between them.
func (s *Source) copyToSpool(r *observe.Reader) error {
	finders := []*partFinder{newPartFinder(s, true), newPartFinder(s, false)}
	// Each stretch of the spool belongs to one part of each finder. The first
	// cut has no owners, and so drops what an error in an earlier file has left.
	var owners []*part
	cut := func() {
		stretch := s.spool.Cut()
		for _, p := range owners {
			p.spooled = append(p.spooled, stretch...)
		}
		owners = owners[:0]
		for _, f := range finders {
			owners = append(owners, f.current.part)
		}
	}

	var previous observe.Observation
	var repeats repeatCheck
	// A spool must keep every row apart, since the merge does not know yet which it may join.
	for batch, err := range r.Read(&s.File, &observe.JoinRule{}) {
		for _, o := range batch {
			if isRepeatOf(o, &previous) {
				o.Release()
				continue
			}
			previous.Readings, previous.Labels = o.Readings, o.Labels
			changesPart := false
			for i, f := range finders {
				t := f.follow(o)
				if err := f.include(o, t); err != nil {
					return err
				}
				if !f.shuffled {
					repeats.add(o, t)
				}
				changesPart = changesPart || owners == nil || f.current.part != owners[i]
			}
			if changesPart {
				cut()
			}
			if last := len(finders) - 1; finders[last].current.splitter.seemsShuffled() {
				finders = finders[:last]
				repeats = repeatCheck{}
			}
			s.spool.Add(o)
			o.Release()
		}
		if err != nil {
			return err
		}
	}
	if owners != nil {
		cut()
	}
	if err := repeats.err(s.Name); err != nil {
		return err
	}
	s.parts = finders[len(finders)-1].parts
	return s.spool.Flush()
}

// isRepeatOf reports whether a span is the one before it over again.
// It would count for nothing, and may come by the million.
func isRepeatOf(o, previous *observe.Observation) bool {
	isAlike := o.Spans && o.Labels == previous.Labels && o.Interval == previous.Interval && len(o.Processes) <= 1
	// The bytes are compared, since an unknown value does not equal itself.
	return isAlike && bytes.Equal(spool.Of(&o.Readings), spool.Of(&previous.Readings))
}
