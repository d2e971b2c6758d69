package cli

import (
	"runtime/debug"
	"testing"
)

func TestVersionOfPlainGoBuild(t *testing.T) {
	const hash = "0123456789abcdef0123456789abcdef01234567"
	for _, test := range []struct{ module, revision, modified, want string }{
		{"(devel)", "", "", firstVersion + " (commit unknown)"},
		{"v0.0.0-20260102030405-0123456789ab", hash, "false", firstVersion + " (commit 0123456)"},
		{"v1.2.0", hash, "false", "1.2.0 (commit 0123456)"},
		{"v1.2.0+dirty", hash, "true", "1.2.0 (commit 0123456-dirty)"},
	} {
		info := &debug.BuildInfo{
			Main:     debug.Module{Version: test.module},
			Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: test.revision}, {Key: "vcs.modified", Value: test.modified}},
		}
		if got := recordedByGo(info).String(); got != test.want {
			t.Errorf("%s: got %q, want %q", test.module, got, test.want)
		}
	}
}
