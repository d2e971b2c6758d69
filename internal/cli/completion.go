package cli

import (
	"cmp"
	_ "embed"
	"io"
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

func newValueRule(f *pflag.Flag) valueRule {
	placeholder, _ := pflag.UnquoteUsage(f)
	placeholder, _, _ = strings.Cut(strings.ToLower(placeholder), ".")
	r := valueRule{Spellings: spellings(f), Kind: cmp.Or(placeholderKinds[placeholder], "text"), Choices: Offered(f)}
	if r.Choices != nil {
		r.Kind = "word"
		if f.Value.Type() == "stringSlice" {
			r.Kind = "list"
		}
	}
	return r
}

var placeholderKinds = map[string]string{"file": "file", "log": "file", "path": "file", "dir": "directory", "user": "user"}

const offeredKey = "offered"

// Offer names the words that a flag's value completes to. Where its usage says
// CHOICES, the help lists them.
func Offer(set *pflag.FlagSet, flag string, words ...string) {
	f, last := set.Lookup(flag), len(words)-1
	f.Annotations = map[string][]string{offeredKey: words}
	f.Usage = strings.Replace(f.Usage, "CHOICES", strings.Join(words[:last], ", ")+" or "+words[last], 1)
}

// Offered returns the words that Offer was given.
func Offered(f *pflag.Flag) []string { return f.Annotations[offeredKey] }
