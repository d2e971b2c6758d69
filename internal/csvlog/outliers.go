package csvlog

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

const (
	hour = int64(time.Hour / time.Microsecond)

	// A time stamp this far from those on both sides of it is taken for corrupt.
	outlierDistance = 300 * 24 * hour
	// Less will do once so many rows have followed each other within an hour, which shuffled rows do not.
	orderlyOutlierDistance = 48 * hour
	orderlySteps           = 8

	maxHeldRows = 4096 // so many rows of one time confirm it themselves
)

// outlierFilter drops rows with an absurd time stamp. A jump in time is held
// back until a later round confirms it or the old time returns.
type outlierFilter struct {
	next    stage
	skipped *Problems
	last    int64 // the latest time that was believed
	orderly int   // short steps on end, up to orderlySteps
	held    []Record
}

func within(a, b, distance int64) bool {
	return uint64(a-b+distance) < uint64(2*distance) && a != NoTime
}

// take is told whether all the records are near the last time, as nearly always.
func (f *outlierFilter) take(records []Record, steady bool) error {
	if steady && len(f.held) == 0 && len(records) > 0 {
		f.last = records[len(records)-1].Time
		return f.next.take(records)
	}
	start := 0
	for i := range records {
		r, reach := &records[i], orderlyOutlierDistance
		if f.orderly < orderlySteps {
			if f.orderly++; !within(r.Time, f.last, hour) {
				f.orderly = 0
			}
			reach = outlierDistance
		}
		if r.Labels.message && len(f.held) == 0 {
			continue
		}
		believable := within(r.Time, f.last, reach) || r.Time == NoTime
		if len(f.held) == 0 && believable {
			f.last = r.Time
			continue
		}
		if err := f.next.take(records[start:i]); err != nil {
			return err
		}
		start = i
		confirms := func(h Record) bool {
			return within(h.Time, r.Time, outlierDistance) && !within(h.Time, r.Time, microsPerSecond)
		}
		if !believable {
			reach = outlierDistance
		}
		if believable || slices.ContainsFunc(f.held, confirms) || len(f.held) > maxHeldRows {
			if err := f.release(r.Time, reach); err != nil {
				return err
			}
			continue
		}
		f.held, start = append(f.held, r.clone()), i+1
	}
	return f.next.take(records[start:])
}

// release passes on the held rows that are within reach of a believed time, and drops the rest.
func (f *outlierFilter) release(believed, reach int64) error {
	kept := slices.DeleteFunc(f.held, func(r Record) bool {
		if within(r.Time, believed, reach) || believed == NoTime {
			return false
		}
		f.skipped.add(Problem{Line: r.Line, Cause: fmt.Errorf(
			"is dated %s, far from the rows around it", time.UnixMicro(r.Time).UTC().Format(time.DateOnly))})
		return true
	})
	f.last, f.held = believed, nil
	return f.next.take(kept)
}

func (f *outlierFilter) flush() error {
	// In a log too short for anything to be confirmed, most rows are right.
	if f.last == NoTime && len(f.held) > 2 {
		byTime := slices.SortedFunc(slices.Values(f.held), func(a, b Record) int { return cmp.Compare(a.Time, b.Time) })
		f.last = byTime[len(byTime)/2].Time
	}
	if err := f.release(f.last, outlierDistance); err != nil {
		return err
	}
	return f.next.flush()
}
