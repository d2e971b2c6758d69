package main

import (
	"time"

	"gputrack/internal/host"
	"gputrack/internal/proc"
)

// follow sets up which processes the table takes for the tracker's own, and
// returns a monitor of the host's side: of the batch job, else of the command's
// or --pid's tree, else of the tracked processes.
func (r *recording) follow(table *proc.Table) (monitor *host.Monitor, err error) {
	table.Job = r.job.ID
	switch {
	case r.pid != 0:
		if table.Tree, err = table.Follow(r.pid); err != nil {
			return nil, err
		}
		table.Tree.Alive() // before the first row, so that all who run by then are known
		every := min(max(time.Duration(r.poll), 100*time.Millisecond), time.Second)
		go r.stopper.stopWith(table.Tree, r.pid, every)
	case r.link != nil:
		if table.Tree, err = table.Follow(r.link.Supervisor); err != nil {
			return nil, err
		}
		if launcher, found := r.launcher(table, r.link.Supervisor); found {
			table.Tree.AddRanks(launcher.PID)
			if r.filter.Tree != "" {
				r.filter.Tree = launcher.Stat.Comm
			}
		}
	case r.job.ID == "":
		r.tracked = table.NewTree()
		return host.New(table, r.tracked, false), nil
	}
	if r.job.ID != "" {
		return host.New(table, table.FollowJob(), true), nil
	}
	return host.New(table, table.Tree, false), nil
}

// launcher finds the mpirun, or its daemon, that started this rank outside a
// batch job. Its ranks on this node then belong together as a job's do.
func (o *options) launcher(table *proc.Table, supervisor int) (_ proc.Member, found bool) {
	if o.job.ID != "" || o.job.Rank == "" {
		return proc.Member{}, false
	}
	launcher, err := table.Launcher(supervisor)
	return launcher, err == nil
}

// selectProcess applies the filter. Its first warnings go into the log too, since
// stderr is long gone when somebody finds that a run has tracked nothing.
func (r *recording) selectProcess(identify func(pid int) *proc.Process) func(pid int) (*proc.Process, bool) {
	selector := &proc.Selector{Filter: r.filter, Identify: identify, Warn: func(message string) {
		r.console.warn(message)
		r.recorder.Note(message)
	}}
	return func(pid int) (*proc.Process, bool) {
		p, tracked := selector.Select(pid)
		if tracked && r.tracked != nil && p.Hidden == "" {
			r.tracked.Add(p.ID)
		}
		return p, tracked
	}
}
