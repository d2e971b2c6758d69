package logfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// Stream is one of the files that make up a log. The first is the log itself.
type Stream struct {
	Suffix string // ends the file's name
	Header string // empty if the stream is not in use
}

// Target says where a log goes.
type Target struct {
	Output  string   // a name ending in .csv, a directory, or Stdout
	Stdout  *os.File // where the name "-" leads
	Host    string   // if not empty, it is added to the names made in a directory
	Streams []Stream
}

// Stdout is the Output that means standard output.
const Stdout = "-"

func (t Target) namesFile() bool { return strings.HasSuffix(strings.ToLower(t.Output), ".csv") }

var fileLike = regexp.MustCompile(`(?i)\.(csv\.\w+|gz|zst|bz2|xz|zip|tsv|txt|log|json)$`)

// misnamed says so if a directory is about to be made under what looks like a file's name.
func (t Target) misnamed() (warning string) {
	if _, err := os.Stat(t.Output); err == nil || t.namesFile() || !fileLike.MatchString(t.Output) {
		return ""
	}
	return t.Output + " becomes a directory, since only a name that ends in .csv is a file; the log is plain CSV, and can be compressed afterwards"
}

// create makes the files of a log that begins at start. It replaces none: a
// name that is taken gets a number, unless it is the very one the user gave.
func (t Target) create(start time.Time, first bool) ([]*file, error) {
	if t.Output == Stdout {
		return []*file{{File: t.Stdout, stream: true, pending: []byte(t.Streams[0].Header)}}, nil
	}
	stem := filepath.Join(t.Output, "nvml_"+start.Format("20060102-150405"))
	if t.Host != "" {
		stem += "_" + strings.ReplaceAll(t.Host, "/", "_")
	}
	if t.namesFile() {
		stem = t.Output[:len(t.Output)-len(".csv")]
		if !first {
			stem += "_" + start.Format("20060102-150405")
		}
	}
	if err := os.MkdirAll(filepath.Dir(stem), 0o777); err != nil {
		return nil, err
	}
	files, err := t.createAll(stem)
	if first && t.namesFile() && errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%w, and a log is never overwritten; give -o another name or a directory", err)
	}
	for n := 2; errors.Is(err, fs.ErrExist); n++ {
		files, err = t.createAll(fmt.Sprintf("%s_%d", stem, n))
	}
	return files, err
}

// createAll makes every stream's file with its header, or leaves none.
func (t Target) createAll(stem string) ([]*file, error) {
	files := make([]*file, len(t.Streams))
	for i, s := range t.Streams {
		if s.Header == "" {
			continue
		}
		name := stem + s.Suffix
		if strings.EqualFold(name, t.Output) {
			name = t.Output
		}
		f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err == nil {
			files[i] = &file{File: f, pending: []byte(s.Header)}
			err = files[i].write()
		}
		if err != nil {
			for _, made := range files {
				if made != nil {
					made.Close()
					os.Remove(made.Name())
				}
			}
			return nil, err
		}
	}
	return files, nil
}
