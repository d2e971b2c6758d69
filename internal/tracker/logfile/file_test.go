package logfile

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// faultyFile has so many writes fail halfway, and so many syncs fail.
type faultyFile struct {
	handle
	failedWrites, failedSyncs int
	fault                     error
}

func (f *faultyFile) WriteAt(rows []byte, at int64) (int, error) {
	if f.failedWrites == 0 {
		return f.handle.WriteAt(rows, at)
	}
	f.failedWrites--
	n, _ := f.handle.WriteAt(rows[:len(rows)/2], at)
	return n, f.fault
}

func (f *faultyFile) Sync() error {
	if f.failedSyncs == 0 {
		return nil
	}
	f.failedSyncs--
	return f.fault
}

// createOn makes a log whose file has the faults.
func (f folder) createOn(faulty faultyFile) *Log {
	log := f.create()
	file := log.parts[0].files[0]
	faulty.handle = file.handle
	file.handle = &faulty
	return log
}

func TestRowsThatFailAreTakenBackAndWrittenOnce(t *testing.T) {
	for name, c := range map[string]struct {
		faulty    faultyFile
		meanwhile string
	}{
		"a full disk": {faultyFile{failedWrites: 2, fault: syscall.ENOSPC}, "main\n"},
		// The header has not been synced either.
		"a quota that only a sync finds": {faultyFile{failedSyncs: 2, fault: syscall.EDQUOT}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFolder(t, nil)
				log := f.createOn(c.faulty)
				log.Append(0, []byte("first\n"))
				log.Flush()
				synctest.Wait()
				f.wantFiles(map[string]string{"run.csv": c.meanwhile})
				log.Append(0, []byte("second\n"))
				if err := log.Close(context.Background()); err != nil {
					t.Error(err)
				}
				f.wantFiles(map[string]string{"run.csv": "main\nfirst\nsecond\n"})
				if len(f.warnings) != 2 {
					t.Errorf("there are %d warnings, want 2", len(f.warnings))
				}
				f.wantWarning("cannot write the log")
				f.wantWarning("can be written again")
			})
		})
	}
}

func TestFileSystemWithoutSyncLosesNothing(t *testing.T) {
	for _, fault := range []error{syscall.EINVAL, syscall.ENOTSUP} {
		f := newFolder(t, nil)
		log := f.createOn(faultyFile{failedSyncs: 1, fault: fault})
		log.Append(0, []byte("1\n"))
		if err := log.Close(context.Background()); err != nil || len(f.warnings) > 0 {
			t.Errorf("%v gives %v and %d warnings", fault, err, len(f.warnings))
		}
		f.wantFiles(map[string]string{"run.csv": "main\n1\n"})
	}
}

func TestCloseCountsTheRowsThatAreLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := newFolder(t, nil).createOn(faultyFile{failedWrites: 9, fault: syscall.ENOSPC})
		log.Append(0, []byte("1\n2\n"))
		log.Flush()
		synctest.Wait()
		log.Append(0, []byte("3\n"))
		ctx, cancel := context.WithTimeout(context.Background(), 2500*time.Millisecond)
		defer cancel()
		err := log.Close(ctx)
		if !errors.Is(err, syscall.ENOSPC) || !strings.HasPrefix(err.Error(), "the last 3 rows are lost") {
			t.Errorf("closing gives %v", err)
		}
		<-log.done
	})
}

func TestRowsAreSyncedInTimeThoughNoMoreCome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := newFolder(t, nil).create()
		defer log.Close(context.Background())
		file := log.parts[0].files[0]
		counted := countedFile{file.handle, make(chan int64, 10)}
		file.handle = counted
		for range 3 {
			log.Append(0, []byte("1\n"))
			log.Flush()
			time.Sleep(time.Second)
		}
		if syncs := len(counted.syncedSize); syncs != 1 {
			t.Errorf("three rows in three seconds take %d syncs, want 1", syncs)
		}
		time.Sleep(syncEvery - 2*time.Second)
		if syncs := len(counted.syncedSize); syncs != 2 {
			t.Errorf("after %v there have been %d syncs, want 2", syncEvery, syncs)
		}
	})
}

func TestNamesOfTheFiles(t *testing.T) {
	for _, c := range []struct {
		output, host string
		want         []string
		warns        bool
	}{
		{output: "logs", want: []string{"logs/nvml_20260102-030405.csv", "logs/nvml_20260102-030405.net.csv"}},
		{output: "logs", host: "a/b", want: []string{"logs/nvml_20260102-030405_a_b.csv", "logs/nvml_20260102-030405_a_b.net.csv"}},
		{output: "new/RUN.CSV", host: "a", want: []string{"new/RUN.CSV", "new/RUN.net.csv"}},
		{output: "a.csv.gz", want: []string{"a.csv.gz/nvml_20260102-030405.csv", "a.csv.gz/nvml_20260102-030405.net.csv"}, warns: true},
	} {
		t.Chdir(t.TempDir())
		warned := false
		log, err := Create(Target{Output: c.output, Host: c.host, Streams: streams}, testStart, func(string) { warned = true })
		if err != nil {
			t.Fatal(err)
		}
		log.Close(context.Background())
		if got, _ := filepath.Glob("*/*"); !slices.Equal(got, c.want) || warned != c.warns {
			t.Errorf("%s gives %q, and a warning: %v", c.output, got, warned)
		}
	}
}

func TestLogWithoutRowsIsKeptUnderTheTimeOfItsFile(t *testing.T) {
	for _, text := range []string{"", "time_stamp,gpu_uuid,pid\n"} {
		synctest.Test(t, func(t *testing.T) {
			f := newFolder(t, map[string]string{"run.csv": text})
			written := time.Date(2025, 6, 7, 8, 9, 10, 0, time.Local)
			if err := os.Chtimes(filepath.Join(f.dir, "run.csv"), written, written); err != nil {
				t.Fatal(err)
			}
			f.create().Close(context.Background())
			f.wantFiles(map[string]string{"run.csv": "main\n", "run_20250607-080910.csv": text})
		})
	}
}

func TestDirectoryWithTheLogsNameStays(t *testing.T) {
	f := newFolder(t, nil)
	if err := os.Mkdir(filepath.Join(f.dir, "run.csv"), 0o777); err != nil {
		t.Fatal(err)
	}
	f.create().Close(context.Background())
	f.wantFiles(map[string]string{"run.csv": "", "run_20260102-030405.csv": "main\n"})
	f.wantWarning("it is no log")
}

// stalledFile writes nothing until its gate is closed.
type stalledFile struct {
	handle
	gate chan struct{}
}

func (f stalledFile) WriteAt(rows []byte, at int64) (int, error) {
	<-f.gate
	return f.handle.WriteAt(rows, at)
}

func TestThrottleHoldsUpACallerThatIsFarAheadOfTheDisk(t *testing.T) {
	const stall = time.Minute
	for size, want := range map[int]time.Duration{syncBytes: 0, syncBytes + 4: stall} {
		synctest.Test(t, func(t *testing.T) {
			log := newFolder(t, nil).create()
			defer log.Close(context.Background())
			file := log.parts[0].files[0]
			stalled := stalledFile{file.handle, make(chan struct{})}
			file.handle = stalled
			time.AfterFunc(stall, func() { close(stalled.gate) })
			log.Append(0, []byte(strings.Repeat("row\n", size/4)))
			start := time.Now()
			err := log.Throttle()
			if took := time.Since(start); err != nil || took != want {
				t.Errorf("%d bytes hold it up for %v with the error %v, want %v", size, took, err, want)
			}
		})
	}
}
