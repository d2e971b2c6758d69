package test

import (
	"strings"
	"testing"
)

func TestAConsoleBlockNamesItsFirstDifference(t *testing.T) {
	const output = "a\nb\nc\n"
	for shown, want := range map[string]string{
		"a\nb\nc\n": "", "a\n...\n": "", "...\nc\n": "",
		"a\nx\ny\n": `"x\n"`, "...\nc\nb\n": `"b\n"`, "b\nc\n": `"b\n"`, "a\nb\n": "goes on", "": "goes on",
	} {
		got := firstDifference(shown, output)
		if !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("for %q the difference is %q, want %q", shown, got, want)
		}
	}
}
