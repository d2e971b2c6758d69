package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"strings"
)

// firstVersion is the version of a tree that has no tag to go by.
const firstVersion = "0.1.0"

// exportedCommit is filled in by git archive, whose output has no .git to ask.
const exportedCommit = "$Format:%h$"

// Set at link time by the Makefile.
var version, commit string

// Version names this build and its commit.
func Version() string {
	b := build{version, commit}
	if info, ok := debug.ReadBuildInfo(); ok && b == (build{}) {
		b = recordedByGo(info)
	}
	// Any other commit would be that of a repository around the unpacked source.
	if !strings.HasPrefix(exportedCommit, "$") {
		b.commit = exportedCommit
	}
	return b.String()
}

// build identifies a binary. What is not known is empty.
type build struct{ version, commit string }

func (b build) String() string {
	return fmt.Sprintf("%s (commit %s)", strings.TrimPrefix(cmp.Or(b.version, firstVersion), "v"), cmp.Or(b.commit, "unknown"))
}

// recordedByGo returns what a plain go build noted, spelled as the Makefile would.
func recordedByGo(info *debug.BuildInfo) build {
	var b build
	// Without a tag, Go makes up a version from v0.0.0.
	if v := info.Main.Version; strings.HasPrefix(v, "v") && !strings.HasPrefix(v, "v0.0.0-") {
		b.version = strings.TrimSuffix(v, "+dirty")
	}
	var dirty string
	for _, s := range info.Settings {
		switch {
		case s.Key == "vcs.revision":
			b.commit = fmt.Sprintf("%.7s", s.Value)
		case s.Key == "vcs.modified" && s.Value == "true":
			dirty = "-dirty"
		}
	}
	b.commit += dirty
	return b
}
