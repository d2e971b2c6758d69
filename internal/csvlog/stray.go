package csvlog

import (
	"fmt"
	"slices"
	"time"
)

// strayDistance is how far a time stamp must be from those on both sides of it to be taken for corrupt.
const strayDistance = int64(300 * 24 * time.Hour / time.Microsecond)

// strayFilter drops rows with an absurd time stamp. A jump in time is held
// back until a second, different stamp confirms it or the old time returns.
type strayFilter struct {
	next    stage
	skipped *Problems
	last    int64 // the latest time that was believed
	held    []Record
}

func near(a, b int64) bool { return uint64(a-b+strayDistance) < uint64(2*strayDistance) && a != NoTime }

// take is told whether all the records are near the last time, as nearly always.
func (f *strayFilter) take(records []Record, steady bool) error {
	if steady && len(f.held) == 0 && len(records) > 0 {
		f.last = records[len(records)-1].Time
		return f.next.take(records)
	}
	start := 0
	for i := range records {
		r := &records[i]
		if len(f.held) == 0 && (near(r.Time, f.last) || r.Time == NoTime) {
			f.last = r.Time
			continue
		}
		if err := f.next.take(records[start:i]); err != nil {
			return err
		}
		start = i
		confirms := func(h Record) bool { return near(h.Time, r.Time) && h.Time != r.Time }
		if near(r.Time, f.last) || r.Time == NoTime || slices.ContainsFunc(f.held, confirms) || len(f.held) > MaxRowsAtOnce {
			if err := f.release(r.Time); err != nil {
				return err
			}
			continue
		}
		f.held, start = append(f.held, r.clone()), i+1
	}
	return f.next.take(records[start:])
}

// release passes on the held rows that are near a believed time, and drops the rest.
func (f *strayFilter) release(believed int64) error {
	kept := slices.DeleteFunc(f.held, func(r Record) bool {
		if near(r.Time, believed) || believed == NoTime {
			return false
		}
		f.skipped.add(Problem{Line: r.Line, Cause: fmt.Errorf(
			"is dated %s, far from the rows around it", time.UnixMicro(r.Time).UTC().Format(time.DateOnly))})
		return true
	})
	f.last, f.held = believed, nil
	return f.next.take(kept)
}

func (f *strayFilter) flush() error {
	if err := f.release(f.last); err != nil {
		return err
	}
	return f.next.flush()
}
