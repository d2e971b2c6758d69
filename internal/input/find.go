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

// Find turns arguments into files. A directory gives the files in it that are named like
// logs: to any depth if recursive or if it has none itself. A file that is named twice is listed once.
func Find(arguments []string, stdin io.Reader, recursive bool) (files Set, err error) {
	for _, path := range arguments {
		if path == Stdin {
			files.Add(&File{Name: "standard input", stream: stdin})
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return files, openError(path, err)
		}
		if !info.IsDir() {
			files.Add(&File{Name: path, info: info})
			continue
		}
		if found, err := files.addDirectory(path, recursive); err != nil {
			return files, err
		} else if !found {
			return files, fmt.Errorf("%s holds no log: no name in it ends in %s, compressed or not", path, strings.Join(logSuffixes, ", "))
		}
	}
	return files, nil
}

// addDirectory follows no link to a directory, which could lead in a circle.
func (s *Set) addDirectory(directory string, recursive bool) (found bool, err error) {
	entries, err := os.ReadDir(directory)
	if err != nil {
		return false, openError(directory, err)
	}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return strings.HasPrefix(e.Name(), ".") })
	for _, entry := range entries {
		if name := cutSuffix(entry.Name(), compressedSuffixes); cutSuffix(name, logSuffixes) == name {
			continue
		}
		path := filepath.Join(directory, entry.Name())
		info, err := os.Stat(path)
		if err != nil {
			return false, openError(path, err)
		}
		if info.Mode().IsRegular() {
			s.Add(&File{Name: path, Guessed: true, info: info})
			found = true
		}
	}
	direct := found
	for _, entry := range entries {
		if entry.IsDir() && direct && !recursive {
			if holds, _ := new(Set).addDirectory(filepath.Join(directory, entry.Name()), false); holds {
				s.LeftOut = filepath.Join(directory, entry.Name())
				break
			}
		} else if entry.IsDir() {
			below, err := s.addDirectory(filepath.Join(directory, entry.Name()), true)
			if found = found || below; err != nil {
				return false, err
			}
		}
	}
	return found, nil
}

// Set is files in the order of their adding, each once under whatever name.
type Set struct {
	Files   []*File
	LeftOut string               // a directory with further logs, which only a recursive search takes
	alike   map[[2]int64][]*File // by size and time of change
}

// Add takes in a file, unless the set has it.
func (s *Set) Add(f *File) {
	var key [2]int64
	if f.IsRegular() {
		key = [2]int64{f.info.Size(), f.info.ModTime().UnixNano()}
	}
	if s.alike == nil {
		s.alike = map[[2]int64][]*File{}
	}
	if !slices.ContainsFunc(s.alike[key], func(other *File) bool { return f.IsStdin() && other.IsStdin() || os.SameFile(f.info, other.info) }) {
		s.Files, s.alike[key] = append(s.Files, f), append(s.alike[key], f)
	}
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

// Unpacked is the name that a file shares with its compressed copy.
func (f *File) Unpacked() string { return cutSuffix(f.Name, compressedSuffixes) }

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
