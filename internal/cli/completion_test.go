package cli

import (
	"os/exec"
	"strings"
	"testing"
)

// pressTab calls the completion as bash would for the words in its arguments.
// What is left to readline, such as file names, shows as compopt's option.
const pressTab = `
compopt() { echo "<$2>"; }
COMP_WORDS=(draw "$@") COMP_CWORD=$#
typed=${COMP_WORDS[COMP_CWORD]#=}
read -r _ _ function _ < <(complete -p draw)
"$function" draw "$typed"
echo "${COMPREPLY[@]}"
`

func TestCompletion(t *testing.T) {
	const reads, wraps = "draw LOG...", "draw -- COMMAND"
	for _, test := range []struct{ synopsis, line, want string }{
		{reads, "--", "--format --plot --start --report --output --user --quiet --help --version"},
		{reads, "--f", "--format"},
		{reads, "--format ", "png svg pdf"},
		{reads, "-f p", "png pdf"},
		{reads, "--format =", "png svg pdf"},
		{reads, "--format = s", "svg"},
		{reads, "--format = svg --q", "--quiet"},
		{reads, "--plot ", "mem pow all"},
		{reads, "--plot mem,p", "mem,pow"},
		{reads, "--start ", ""},
		{reads, "--start -", ""},
		{reads, "--start --format ", "<default>"},
		{reads, "--report ", "<default>"},
		{reads, "-o ", "<dirnames>"},
		{reads, "--user roo", "root"},
		{reads, "-q ", "<default>"},
		{reads, "a.csv --f", "--format"},
		{reads, "-- --f", "<default>"},
		{wraps, "-q mapfil", "<filenames> mapfile"},
		{wraps, "-o logs -- mapfil", "<filenames> mapfile"},
		{wraps, "-s 17 : 14 --f", "--format"},
		{wraps, "-- python --f", "<default>"},
		{wraps, "python --format ", "<default>"},
	} {
		script := answer(t, sample(test.synopsis), "--generate", "bash")
		args := append([]string{"-uc", script + pressTab, "bash"}, strings.Split(test.line, " ")...)
		output, err := exec.Command("bash", args...).CombinedOutput()
		if got := strings.Join(strings.Fields(string(output)), " "); err != nil || got != test.want {
			t.Errorf("%s: %q: got %q (%v), want %q", test.synopsis, test.line, got, err, test.want)
		}
	}
}
