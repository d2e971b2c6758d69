package supervise

// What needs whole processes, such as the passing on of signals, is tested in cmd/tracker.

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPipesAreLetGoButFilesKept(t *testing.T) {
	reading, writing, err := os.Pipe()
	must(t, err)
	defer reading.Close()
	defer writing.Close()
	file, err := os.Create(filepath.Join(t.TempDir(), "output"))
	must(t, err)
	defer file.Close()

	LetGoOfPipes(int(writing.Fd()), int(file.Fd()))
	reading.SetReadDeadline(time.Now().Add(time.Minute))
	_, err = io.ReadAll(reading)
	must(t, err)
	file.WriteString("kept")
	if text, _ := os.ReadFile(file.Name()); string(text) != "kept" {
		t.Errorf("the file holds %q", text)
	}
}

func TestOnlyDescriptorsThatSurviveExecCountAsInherited(t *testing.T) {
	own, err := os.Open(os.DevNull)
	must(t, err)
	defer own.Close()
	passedDown, err := unix.Dup(int(own.Fd()))
	must(t, err)
	defer unix.Close(passedDown)
	got := inheritedDescriptors()
	if !slices.Contains(got, passedDown) || slices.Contains(got, int(own.Fd())) || slices.Contains(got, 2) {
		t.Errorf("with %d passed down, they are %v", passedDown, got)
	}
}
