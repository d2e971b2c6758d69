package cli

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestManPageRendersAsTyped(t *testing.T) {
	if _, err := exec.LookPath("groff"); err != nil {
		t.Skip("needs groff")
	}
	var warnings strings.Builder
	groff := exec.Command("groff", "-man", "-ww", "-Tutf8", "-P-cbou")
	groff.Env = append(os.Environ(), "LC_ALL=C")
	groff.Stdin = strings.NewReader(answer(t, sample("draw [flags] LOG..."), "--generate", "man"))
	groff.Stderr = &warnings
	rendered, err := groff.Output()
	if err != nil || warnings.Len() > 0 {
		t.Fatalf("groff: %v: %s", err, &warnings)
	}
	page := strings.Join(strings.Fields(string(rendered)), " ")
	for _, want := range []string{
		"draw a log SYNOPSIS draw [flags] LOG...",
		"First paragraph. .profile is not read, 'tis said.",
		"-f, --format FORMAT draw as FORMAT: png, svg or pdf (default png)",
		"(default mem,pow)",
		`such as "17:14" --report`,
		"-q, --quiet .csv files aren't named -h, --help",
		"show the version and commit EXAMPLES",
		`a backslash and a tilde: draw --start '\d' ~/a.csv`,
	} {
		if !strings.Contains(page, want) {
			t.Errorf("no %q in:\n%s", want, rendered)
		}
	}
}
