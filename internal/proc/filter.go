package proc

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Filter says which compute processes are tracked. A process has to meet
// every condition that is set; with none, even an unidentified one does.
type Filter struct {
	Names []*regexp.Regexp // any of them, in the comm or the executable's name
	User  string           // as the user would call it; it makes UID count
	UID   int
	Job   string // the tracker's own, in words; it makes Process.InJob count
	Tree  string // the root in words; it makes Process.InTree count
}

// Excludes says why the process is not tracked, or is empty if it is.
func (f *Filter) Excludes(p *Process) string {
	named := func(re *regexp.Regexp) bool {
		return re.MatchString(p.Name) || p.Executable != "" && re.MatchString(p.Executable)
	}
	switch {
	case len(f.Names) == 0 && f.User == "" && f.Job == "" && f.Tree == "":
	case p.Hidden != "":
		return p.Hidden
	case f.User != "" && p.UID != f.UID:
		return "it belongs to " + p.User
	case f.Job != "" && !p.InJob:
		return "it is not part of " + f.Job
	case f.Tree != "" && !p.InTree:
		return "it does not descend from " + f.Tree
	case len(f.Names) > 0 && !slices.ContainsFunc(f.Names, named):
		return "its name does not match " + f.patterns()
	}
	return ""
}

func (f *Filter) patterns() string {
	var quoted []string
	for _, re := range f.Names {
		quoted = append(quoted, "'"+re.String()+"'")
	}
	return strings.Join(quoted, " or ")
}

// String names the tracked processes in a sentence.
func (f *Filter) String() string {
	subject := "all compute processes"
	switch {
	case f.Tree != "":
		subject = f.Tree + " and its descendants"
	case f.Job != "":
		subject = "the processes of " + f.Job
	case f.User != "" || len(f.Names) > 0:
		subject = "processes"
	}
	if f.User != "" {
		subject += " of user " + f.User
	}
	if len(f.Names) > 0 {
		subject += " matching " + f.patterns()
	}
	return subject
}

// Selector applies a filter, and speaks up the first time that a process
// cannot be identified and the first time that one is left out.
type Selector struct {
	Filter   Filter
	Identify func(pid int) *Process
	Warn     func(string)

	toldHidden, toldLeftOut bool
}

// Select identifies a process and reports whether it is tracked.
func (s *Selector) Select(pid int) (*Process, bool) {
	p := s.Identify(pid)
	why := s.Filter.Excludes(p)
	switch {
	case p.Hidden != "" && !s.toldHidden:
		s.toldHidden = true
		outcome := "it is tracked without a name"
		if why != "" {
			outcome = "it is left out, and --all alone would track it"
		}
		s.Warn(fmt.Sprintf("GPU process %d cannot be identified (%s); %s", pid, p.Hidden, outcome))
	case p.Hidden == "" && why != "" && !s.toldLeftOut:
		s.toldLeftOut = true
		s.Warn(fmt.Sprintf("GPU process %d (%s) is left out because %s; %s would track it", pid, p.Name, why, flagFor(p)))
	}
	return p, why == ""
}

// A name that is safe to paste into a shell and means itself as a pattern.
var plainName = regexp.MustCompile(`^\w[\w.-]*$`)

func flagFor(p *Process) string {
	if plainName.MatchString(p.Name) {
		return "--name " + p.Name + " or --all"
	}
	return "--all"
}
