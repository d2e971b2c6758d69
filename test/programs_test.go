package test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// binDir holds the tracker and the reader, once a test has asked for them.
var binDir string

func TestMain(m *testing.M) {
	var err error
	binDir, err = os.MkdirTemp("", "gputrack-test")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

var buildPrograms = sync.OnceValues(func() ([]byte, error) {
	// go test repeats a cached result unless a file that the test itself looked at has changed.
	for _, dir := range []string{"cmd", "internal"} {
		filepath.WalkDir(filepath.Join(root, dir), func(path string, _ fs.DirEntry, _ error) error {
			os.Stat(path)
			return nil
		})
	}
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-extldflags=-Wl,-z,lazy", "-o", binDir, "./cmd/...")
	build.Dir = root
	return build.CombinedOutput()
})

// builtPrograms builds both programs once for all tests, and returns their directory.
func builtPrograms(t *testing.T) string {
	t.Helper()
	out, err := buildPrograms()
	if err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	return binDir
}
