package proc

import (
	"regexp"
	"testing"
)

func TestFilterNamesItsProcessesAndWhyOneIsLeftOut(t *testing.T) {
	names := []*regexp.Regexp{regexp.MustCompile("^gmx"), regexp.MustCompile("^lmp$")}
	for _, c := range []struct {
		filter         Filter
		tracked, other Process
		text, why      string
	}{
		{Filter{All: true}, Process{Hidden: "it is hidden"}, Process{}, "all compute processes", ""},
		{Filter{User: "ann"}, Process{}, Process{Hidden: "it is hidden"}, "processes of user ann", "it is hidden"},
		{Filter{User: "ann", UID: 7}, Process{UID: 7}, Process{UID: 8}, "processes of user ann", "it does not belong to ann"},
		{Filter{Job: "job 4"}, Process{InJob: true}, Process{InTree: true}, "the processes of job 4", "it is not part of job 4"},
		{Filter{Tree: "init"}, Process{InTree: true}, Process{InJob: true}, "init and its descendants", "it does not descend from init"},
		{
			Filter{Names: names}, Process{Name: "worker", Executable: "lmp"}, Process{Name: "lmp2", Executable: "python"},
			"processes matching '^gmx' or '^lmp$'", "its name does not match '^gmx' or '^lmp$'",
		},
		{
			Filter{Names: names[:1], User: "ann", UID: 7}, Process{Name: "gmx_mpi", UID: 7}, Process{Name: "python", UID: 7},
			"processes of user ann matching '^gmx'", "its name does not match '^gmx'",
		},
	} {
		if got := c.filter.String(); got != c.text || !c.filter.IsSet() {
			t.Errorf("%q is called %q, and is set: %v", c.text, got, c.filter.IsSet())
		}
		if why := c.filter.Excludes(&c.tracked); why != "" {
			t.Errorf("%q leaves out %+v because %s", c.text, c.tracked, why)
		}
		if why := c.filter.Excludes(&c.other); why != c.why {
			t.Errorf("%q gives the reason %q, want %q", c.text, why, c.why)
		}
	}
}
