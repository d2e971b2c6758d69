package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// roff keeps hyphens and quotes as they are typed, so that a line copied from
// the page still runs.
var roff = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`)

// writeManPage writes the command's page for section 1 of the manual.
func (c *Command) writeManPage(w io.Writer) {
	fmt.Fprintf(w, ".TH %s 1 \"\" \"gputrack %s\" \"User Commands\"\n.nh\n.ad l\n", strings.ToUpper(c.Name), roff.Replace(Version()))
	fmt.Fprintf(w, ".SH NAME\n%s \\- %s", c.Name, manText(c.Summary))

	fmt.Fprint(w, ".SH SYNOPSIS\n.nf\n")
	for _, line := range c.Synopsis {
		fmt.Fprint(w, manText(line))
	}
	fmt.Fprintf(w, ".fi\n.SH DESCRIPTION\n%s", manText(c.Description))

	fmt.Fprint(w, ".SH OPTIONS\n")
	for _, f := range c.visibleFlags() {
		placeholder, usage := pflag.UnquoteUsage(f)
		fmt.Fprintf(w, ".TP\n\\fB%s\\fR", roff.Replace(strings.Join(spellings(f), ", ")))
		if placeholder != "" {
			fmt.Fprintf(w, " \\fI%s\\fR", roff.Replace(placeholder))
		}
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
			usage += fmt.Sprintf(" (default %s)", strings.Trim(f.DefValue, "[]"))
		}
		fmt.Fprintf(w, "\n%s", manText(usage))
	}

	fmt.Fprint(w, ".SH EXAMPLES\n")
	for _, e := range c.Examples {
		fmt.Fprintf(w, ".TP 4\n%s\\fB%s\\fR\n", manText(e.Purpose+":"), roff.Replace(e.Line))
	}
}

// manText turns plain lines into roff, with a new paragraph at each empty one.
func manText(text string) string {
	var b strings.Builder
	for _, line := range strings.Split(roff.Replace(text), "\n") {
		switch {
		case line == "":
			line = ".PP"
		case line[0] == '.':
			line = `\&` + line // or it would be taken for a request
		}
		b.WriteString(line + "\n")
	}
	return b.String()
}
