package marks

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// Grace is how much older than a tracker a mark may be and still count, so
	// that `tracker &` and `tracker --mark` can follow each other in a script.
	Grace = 2 * time.Second
	// minSpacing keeps a mark in a tight loop from flooding the log.
	minSpacing = 20 * time.Millisecond
	maxName    = 200
	maxRead    = 64 << 10
)

// Watcher follows mark files.
type Watcher struct {
	events    *os.File
	dir       *os.File
	followers []*follower
}

// Watch begins to follow files in the directory.
func (d Dir) Watch(paths ...string) (*Watcher, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("inotify: %w", err)
	}
	w := &Watcher{events: os.NewFile(uintptr(fd), "inotify")}
	// The directory is watched, so that a file that is removed and made again is still followed.
	if _, err = unix.InotifyAddWatch(fd, d.path, unix.IN_MODIFY); err == nil {
		w.dir, err = os.Open(d.path)
	}
	if err != nil {
		w.events.Close()
		return nil, fmt.Errorf("watching %s: %w", d.path, err)
	}
	// systemd-tmpfiles leaves a locked directory alone, however old.
	unix.Flock(int(w.dir.Fd()), unix.LOCK_SH|unix.LOCK_NB)
	d.sweep()
	for _, path := range paths {
		f := &follower{path: path}
		if info, err := f.open(); err == nil {
			f.offset = info.Size()
			if time.Since(info.ModTime()) < Grace {
				f.offset, f.onlyLast = 0, true
			}
		}
		w.followers = append(w.followers, f)
	}
	return w, nil
}

// Pending returns the marks that have come since the last call, oldest first.
func (w *Watcher) Pending() []string {
	var phases []string
	for _, f := range w.followers {
		phases = append(phases, f.read()...)
	}
	return phases
}

// Run calls deliver with each batch of marks until the Watcher is closed.
func (w *Watcher) Run(deliver func(phases []string)) {
	defer func() {
		w.dir.Close()
		for _, f := range w.followers {
			f.file.Close()
		}
	}()
	// Which file changed does not matter: looking at all of them is cheap.
	events := make([]byte, 4096)
	for {
		if _, err := w.events.Read(events); err != nil {
			return
		}
		if phases := w.Pending(); len(phases) > 0 {
			deliver(phases)
		}
		time.Sleep(minSpacing)
	}
}

// Close ends Run. It backdates the files, so that the next tracker does not
// take this one's last mark for its own first.
func (w *Watcher) Close() {
	w.events.Close()
	past := time.Now().Add(-Grace)
	for _, f := range w.followers {
		os.Chtimes(f.path, past, past)
	}
}

type follower struct {
	path     string
	file     *os.File
	offset   int64
	onlyLast bool // what the file holds is from before the start
}

// open makes file the one that is now at path.
func (f *follower) open() (os.FileInfo, error) {
	if now, err := os.Stat(f.path); err == nil && f.file != nil {
		if held, err := f.file.Stat(); err == nil && os.SameFile(now, held) {
			return now, nil
		}
	} else if f.file != nil {
		return f.file.Stat() // removed, and not ours to bring back
	}
	file, err := os.OpenFile(f.path, os.O_RDONLY|os.O_CREATE|unix.O_NONBLOCK, 0o600)
	if err != nil {
		return nil, err
	}
	f.file.Close()
	f.file, f.offset = file, 0
	unix.Flock(int(file.Fd()), unix.LOCK_SH) // others hold theirs only for an instant
	return file.Stat()
}

func (f *follower) read() (phases []string) {
	info, err := f.open()
	if err != nil {
		return nil
	}
	if info.Size() < f.offset {
		f.offset = 0
	}
	start := max(f.offset, info.Size()-maxRead)
	data := make([]byte, info.Size()-start)
	n, _ := f.file.ReadAt(data, start)
	// A line counts once it is complete.
	data = data[:bytes.LastIndexByte(data[:n], '\n')+1]
	beginsMidLine := start > f.offset
	f.offset = start + int64(len(data))
	if beginsMidLine {
		_, data, _ = bytes.Cut(data, []byte("\n"))
	}
	for line := range strings.Lines(string(data)) {
		// Fortran pads with blanks.
		if name := strings.TrimSpace(line); name != "" {
			phases = append(phases, strings.ToValidUTF8(name[:min(len(name), maxName)], "\ufffd"))
		}
	}
	if f.onlyLast {
		f.onlyLast, phases = false, phases[max(len(phases)-1, 0):]
	}
	return phases
}
