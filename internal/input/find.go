// Package input finds logs and opens them as text, whatever they are stored as.
package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Stdin is the argument that stands for standard input.
const Stdin = "-"

var (
	compressedSuffixes = []string{".gz", ".zst"}
	logSuffixes        = []string{".csv", ".tsv", ".log", ".txt"}
)

// Find turns arguments into files. A directory gives the files directly in it
// that are named like logs. A file that is named twice is listed once.
func Find(arguments []string, stdin io.Reader) ([]*File, error) {
	var files []*File
	for _, path := range arguments {
		if path == Stdin {
			if !slices.ContainsFunc(files, (*File).IsStdin) {
				files = append(files, &File{Name: "standard input", stream: stdin})
			}
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, openError(path, err)
		}
		if !info.IsDir() {
			files = appendOnce(files, &File{Name: path, info: info})
			continue
		}
		inside, err := inDirectory(path)
		if err != nil {
			return nil, err
		}
		for _, f := range inside {
			files = appendOnce(files, f)
		}
	}
	return files, nil
}

func inDirectory(directory string) (files []*File, err error) {
	entries, err := os.ReadDir(directory)
	if err != nil {
		return nil, openError(directory, err)
	}
	for _, entry := range entries {
		name := cutSuffix(entry.Name(), compressedSuffixes)
		if cutSuffix(name, logSuffixes) == name || strings.HasPrefix(name, ".") {
			continue
		}
		path := filepath.Join(directory, entry.Name())
		info, err := os.Stat(path)
		if err != nil {
			return nil, openError(path, err)
		}
		if info.Mode().IsRegular() {
			files = append(files, &File{Name: path, Guessed: true, info: info})
		}
	}
	if below := slices.IndexFunc(entries, fs.DirEntry.IsDir); len(files) == 0 && below >= 0 {
		return nil, fmt.Errorf("%s holds no log itself; name a directory in it, such as %s", directory, filepath.Join(directory, entries[below].Name()))
	} else if len(files) == 0 {
		return nil, fmt.Errorf("%s holds no log: no name in it ends in %s, compressed or not", directory, strings.Join(logSuffixes, ", "))
	}
	return files, nil
}

// Beside returns the file with f's stem and this suffix, compressed or not, if there is one.
func (f *File) Beside(suffix string) *File {
	if !f.IsRegular() {
		return nil
	}
	for _, compression := range append([]string{""}, compressedSuffixes...) {
		path := filepath.Join(filepath.Dir(f.Name), f.Stem()+suffix+compression)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return &File{Name: path, Guessed: true, info: info}
		}
	}
	return nil
}

// Same reports whether two names lead to one file.
func (f *File) Same(other *File) bool {
	return f.info != nil && other.info != nil && os.SameFile(f.info, other.info)
}

func appendOnce(files []*File, f *File) []*File {
	if slices.ContainsFunc(files, f.Same) {
		return files
	}
	return append(files, f)
}

// Stem is the file's name without directory and endings.
func (f *File) Stem() string {
	return cutSuffix(cutSuffix(filepath.Base(f.Name), compressedSuffixes), logSuffixes)
}

func cutSuffix(name string, suffixes []string) string {
	if ending := filepath.Ext(name); slices.Contains(suffixes, strings.ToLower(ending)) {
		return strings.TrimSuffix(name, ending)
	}
	return name
}

func openError(path string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("cannot open %s: %w", path, err)
}
