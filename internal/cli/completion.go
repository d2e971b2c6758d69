package cli

import (
	_ "embed"
	"io"
	"regexp"
	"strings"
	"text/template"

	"github.com/spf13/pflag"
)

//go:embed completion.bash.tmpl
var completionScript string

// valueRule says how to complete the value of one flag.
type valueRule struct {
	Spellings []string
	Kind      string // file, directory, user, word, list (of words) or text
	Choices   []string
}

// writeCompletion writes the command's completion for bash.
func (c *Command) writeCompletion(w io.Writer) error {
	script := struct {
		Name         string
		WrapsCommand bool
		Flags        []string
		Rules        []valueRule
	}{Name: c.Name, WrapsCommand: strings.Contains(strings.Join(c.Synopsis, " "), "COMMAND")}
	for _, f := range c.visibleFlags() {
		script.Flags = append(script.Flags, "--"+f.Name)
		if f.NoOptDefVal == "" {
			script.Rules = append(script.Rules, newValueRule(f))
		}
	}
	t := template.New("completion").Funcs(template.FuncMap{"join": strings.Join})
	return template.Must(t.Parse(completionScript)).Execute(w, script)
}

// newValueRule reads a flag's help, so that completion cannot drift from it.
func newValueRule(f *pflag.Flag) valueRule {
	placeholder, usage := pflag.UnquoteUsage(f)
	r := valueRule{Spellings: spellings(f), Kind: "text"}
	switch name, _, _ := strings.Cut(strings.ToLower(placeholder), "."); name {
	case "file", "log", "path":
		r.Kind = "file"
	case "dir":
		r.Kind = "directory"
	case "user":
		r.Kind = "user"
	default:
		if r.Choices = listedChoices(usage); r.Choices == nil {
			break
		}
		r.Kind = "word"
		if f.Value.Type() == "stringSlice" {
			r.Kind = "list"
		}
	}
	return r
}

var (
	aside         = regexp.MustCompile(` \([^)]*\)`)
	listSeparator = regexp.MustCompile(`,? or |[:,] |;.*`)
	bareWord      = regexp.MustCompile(`^[a-z][a-z0-9_-]*$`)
)

// listedChoices returns the words that stand alone in an enumeration such as
// "draw as: png, svg (slow) or pdf". A single one is no choice.
func listedChoices(usage string) []string {
	var words []string
	for _, item := range listSeparator.Split(aside.ReplaceAllString(usage, ""), -1)[1:] {
		if bareWord.MatchString(item) {
			words = append(words, item)
		}
	}
	if len(words) < 2 {
		return nil
	}
	return words
}
