// Package cli is what the two commands share: help, version, man page, bash
// completion, messages and exit statuses.
package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/pflag"

	"gputrack/internal/safetext"
)

// Command describes a command to its users.
//
// A flag whose placeholder is FILE, LOG, PATH, DIR or USER completes to one,
// and any other to the words given to Offer. Arguments complete to files, or to
// a command if the synopsis has a COMMAND.
type Command struct {
	Name        string
	Summary     string   // one line, lower case, no full stop
	Synopsis    []string // the ways to call it
	Description string
	Examples    []Example
	Flags       *pflag.FlagSet // made with pflag.ContinueOnError
}

// Example is a command line and what it is good for.
type Example struct{ Purpose, Line string }

// UsageError is a mistake in the command line.
type UsageError struct{ error }

// Usagef returns a UsageError.
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// Status is an exit status whose reasons have been printed already.
type Status int

func (s Status) Error() string { return fmt.Sprint("exit status ", int(s)) }

// ErrDone reports that a flag such as --help has already done all there is to do.
var ErrDone = errors.New("nothing more to do")

// Parse reads the flags, and answers --help, --version and the installer's
// --generate with ErrDone.
func (c *Command) Parse(args []string, stdout io.Writer) error {
	help := c.Flags.BoolP("help", "h", false, "show this help")
	showVersion := c.Flags.Bool("version", false, "show the version and commit")
	generate := c.Flags.String("generate", "", "print the man page (man) or the completion (bash)")
	c.Flags.Lookup("generate").Hidden = true
	c.Flags.SortFlags = false
	c.Flags.SetOutput(io.Discard)
	if err := c.Flags.Parse(args); err != nil {
		return UsageError{err}
	}
	switch {
	case *help:
		c.writeHelp(stdout)
	case *showVersion:
		fmt.Fprintf(stdout, "gputrack %s %s\n", c.Name, Version())
	case *generate == "man":
		c.writeManPage(stdout)
	case *generate == "bash":
		if err := c.writeCompletion(stdout); err != nil {
			return fmt.Errorf("write the completion: %w", err)
		}
	case c.Flags.Changed("generate"):
		return Usagef("--generate takes man or bash, not %q", *generate)
	default:
		return nil
	}
	return ErrDone
}

func (c *Command) writeHelp(w io.Writer) {
	fmt.Fprintf(w, "%s: %s\n\nUsage:\n", c.Name, c.Summary)
	for _, line := range c.Synopsis {
		fmt.Fprintf(w, "  %s\n", line)
	}
	fmt.Fprintf(w, "\n%s\n\nFlags:\n%s\nExamples:\n", c.Description, c.Flags.FlagUsagesWrapped(100))
	for _, e := range c.Examples {
		fmt.Fprintf(w, "  # %s\n  %s\n", e.Purpose, e.Line)
	}
}

func (c *Command) visibleFlags() []*pflag.Flag {
	var flags []*pflag.Flag
	c.Flags.VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			flags = append(flags, f)
		}
	})
	return flags
}

// spellings returns the short form of a flag, if it has one, and the long one.
func spellings(f *pflag.Flag) []string {
	if f.Shorthand == "" {
		return []string{"--" + f.Name}
	}
	return []string{"-" + f.Shorthand, "--" + f.Name}
}

// Exit prints err, if it is one, and returns the exit status that it calls for.
func (c *Command) Exit(err error, stderr io.Writer) int {
	if err == nil || errors.Is(err, ErrDone) {
		return 0
	}
	if status, ok := errors.AsType[Status](err); ok {
		return int(status)
	}
	message := safetext.Line(err.Error())
	if errors.As(err, new(UsageError)) {
		fmt.Fprintf(stderr, "%s: %s (see %s --help)\n", c.Name, message, c.Name)
		return 2
	}
	fmt.Fprintf(stderr, "%s: %s\n", c.Name, message)
	return 1
}
