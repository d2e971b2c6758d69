package marks

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestFilesClockIsBelievedOnlyBetweenTwoLooks(t *testing.T) {
	for fileAge, want := range map[time.Duration]time.Duration{
		3 * time.Second: 3 * time.Second,
		time.Hour:       10 * time.Second,
		-time.Hour:      0,
	} {
		synctest.Test(t, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "run.log")
			follower := Follow(path, 0)
			follower.Read()
			time.Sleep(10 * time.Second)
			must(t, Send(path, "1 step"))
			must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-fileAge)))
			if got := time.Since(follower.Read().At); got != want {
				t.Errorf("a file that is %v old gives the age %v, want %v", fileAge, got, want)
			}
		})
	}
}

func TestFileThatWasCutUnderItsWriterIsReadPastItsZeros(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.log")
	must(t, Send(path, "old"))
	follower := Follow(path, 0)
	must(t, os.WriteFile(path, []byte("\x00\x00\x00\x00new\n"), 0o600))
	if got := follower.Read().Lines; !slices.Equal(got, []string{"new"}) {
		t.Errorf("the lines are %q", got)
	}
}

func TestCommandCannotFillTheDiskThroughAFileThatNobodyReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "a.work")
		stop := KeepSmall(path)
		defer stop()
		// The command may hold the first file open, or write to a second under its name.
		first := path + ".removed"
		must(t, os.Rename(path, first))
		must(t, Send(path, ""))
		for size, want := range map[int64]int64{2 * maxRead: 2 * maxRead, 2*maxRead + 1: 0} {
			must(t, os.Truncate(first, size))
			must(t, os.Truncate(path, size))
			time.Sleep(5 * time.Second)
			synctest.Wait()
			if sizeOf(t, first) != want || sizeOf(t, path) != want {
				t.Errorf("of %d bytes, %d and %d are left", size, sizeOf(t, first), sizeOf(t, path))
			}
		}
	})
}

func TestNextTrackerDoesNotTakeTheLastMarkOfTheOneBefore(t *testing.T) {
	dir, err := OpenDir(t.TempDir()+"/marks", "node")
	must(t, err)
	audience := Audience{Files: []string{dir.File("")}}
	first, err := dir.Watch(audience)
	must(t, err)
	must(t, Send(dir.File(""), "analysis"))
	first.Close()
	second, err := dir.Watch(audience)
	must(t, err)
	defer second.Close()
	if got := pendingPhases(second); len(got) > 0 {
		t.Errorf("it begins with %q", got)
	}
}
