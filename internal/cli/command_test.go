package cli

import (
	"errors"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

// sample returns a command with one flag of each kind.
func sample(synopsis string) *Command {
	set := pflag.NewFlagSet("draw", pflag.ContinueOnError)
	set.StringP("format", "f", "png", "draw as `FORMAT`: CHOICES")
	set.StringSlice("plot", []string{"mem", "pow"}, "`QUANTITIES` to draw: mem, pow, a metric's name, or all")
	set.StringP("start", "s", "", "a `TIME` such as \"17:14\"")
	set.String("report", "", "write `FILE.html`")
	set.StringP("output", "o", "", "write to `DIR`")
	set.String("user", "", "only this `user`")
	set.BoolP("quiet", "q", false, ".csv files aren't named")
	Offer(set, "format", "png", "svg", "pdf")
	Offer(set, "plot", "mem", "pow", "all")
	return &Command{
		Name: "draw", Summary: "draw a log", Synopsis: []string{synopsis},
		Description: "First paragraph.\n\n.profile is not read,\n'tis said.",
		Examples:    []Example{{"a backslash and a tilde", `draw --start '\d' ~/a.csv`}},
		Flags:       set,
	}
}

// answer returns what c prints for a flag that leaves nothing more to do.
func answer(t *testing.T, c *Command, args ...string) string {
	t.Helper()
	var stdout strings.Builder
	if err := c.Parse(args, &stdout); !errors.Is(err, ErrDone) {
		t.Fatalf("%q: got %v, want ErrDone", args, err)
	}
	return stdout.String()
}

func TestHelpHidesGenerate(t *testing.T) {
	help := answer(t, sample("draw LOG"), "-h")
	if !strings.Contains(help, "--format FORMAT") || strings.Contains(help, "generate") {
		t.Errorf("help:\n%s", help)
	}
}

func TestExitStatus(t *testing.T) {
	for _, test := range []struct {
		arg     string
		status  int
		message string
	}{
		{"--version", 0, ""},
		{"--colour", 2, "draw: unknown flag: --colour (see draw --help)\n"},
		{"--generate=zsh", 2, "draw: --generate takes man or bash, not \"zsh\" (see draw --help)\n"},
	} {
		var stdout, stderr strings.Builder
		c := sample("draw LOG")
		if status := c.Exit(c.Parse([]string{test.arg}, &stdout), &stderr); status != test.status || stderr.String() != test.message {
			t.Errorf("%s: got %d and %q, want %d and %q", test.arg, status, stderr.String(), test.status, test.message)
		}
	}
}
