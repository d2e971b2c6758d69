package logfile

import (
	"errors"
	"os"
	"syscall"
)

// file holds on to rows until they are known to be on the disk, because a
// network file system reports a full quota only when it is synced.
type file struct {
	*os.File
	stream  bool   // standard output: it can be neither synced nor cut back
	synced  int64  // the length known to be on the disk
	pending []byte // the whole rows that follow
	written int    // how much of pending the system has taken
	deleted bool
	taken   backlog // the rows in pending that still count as waiting
}

// write hands over the new rows in one call. If only some of them fit, they
// are taken back, so that the file never ends inside a span.
func (f *file) write() error {
	rows := f.pending[f.written:]
	if len(rows) == 0 {
		return nil
	}
	if f.stream {
		n, err := f.Write(rows)
		f.pending = append(f.pending[:0], rows[n:]...)
		return err
	}
	end := f.synced + int64(f.written)
	if _, err := f.WriteAt(rows, end); err != nil {
		f.Truncate(end) // if this fails too, the next attempt writes over the torn row
		return err
	}
	f.written = len(f.pending)
	return nil
}

// newlyDeleted reports once that the file has lost its name, as when a job script cleans up.
func (f *file) newlyDeleted() bool {
	if f.stream || f.deleted {
		return false
	}
	info, err := f.Stat()
	f.deleted = err == nil && info.Sys().(*syscall.Stat_t).Nlink == 0
	return f.deleted
}

func (f *file) sync() error {
	if f.written == 0 {
		return nil
	}
	// EINVAL is a file system that has no such thing as a sync.
	if err := f.Sync(); err != nil && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		f.Truncate(f.synced)
		f.written = 0
		return err
	}
	f.synced += int64(f.written)
	f.pending = append(f.pending[:0], f.pending[f.written:]...)
	f.written = 0
	return nil
}
