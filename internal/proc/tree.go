package proc

import (
	"fmt"
	"os"
	"sync"

	"github.com/prometheus/procfs"
)

// Tree is a process and its descendants.
type Tree struct {
	table *Table

	mu        sync.Mutex
	members   map[int]uint64 // start times by PID
	outsiders map[int]bool   // as of the last Refresh
}

// Follow returns the tree under a running process.
func (t *Table) Follow(pid int) (*Tree, error) {
	_, stat, err := t.stat(pid)
	if err != nil || ended(stat) {
		return nil, fmt.Errorf("there is no process %d on this node", pid)
	}
	return &Tree{table: t, members: map[int]uint64{pid: stat.Starttime}}, nil
}

// A process whose first thread has exited shows as a zombie while others run.
func ended(stat procfs.ProcStat) bool { return stat.State == "Z" && stat.NumThreads <= 1 }

// Contains reports whether the process is a member or descends from one.
func (t *Tree) Contains(pid int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, found := t.trace(pid)
	return found
}

// trace returns the process's start time, and whether it is in the tree.
func (t *Tree) trace(pid int) (start uint64, found bool) {
	for depth := 0; pid > 0 && depth < maxDepth; depth++ {
		_, stat, err := t.table.stat(pid)
		if err != nil {
			break
		}
		if depth == 0 {
			start = stat.Starttime
		}
		if began, member := t.members[pid]; member && began == stat.Starttime {
			return start, true
		}
		pid = stat.PPID
	}
	return start, false
}

// Refresh notes new descendants, so that they stay members if their parents
// end, and reports whether any member still runs. A tree whose root adopts
// its orphans needs no refreshing.
func (t *Tree) Refresh() (alive bool) {
	all, err := t.table.fs.AllProcs()
	if err != nil {
		return true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	outsiders := make(map[int]bool, len(all))
	for _, p := range all {
		if _, member := t.members[p.PID]; member {
			continue
		}
		// `tracker --pid $$` is itself a descendant, and must not wait for its own end.
		if !t.outsiders[p.PID] && p.PID != os.Getpid() {
			if start, found := t.trace(p.PID); found {
				t.members[p.PID] = start
				continue
			}
		}
		outsiders[p.PID] = true
	}
	t.outsiders = outsiders
	for pid, start := range t.members {
		if _, stat, err := t.table.stat(pid); err != nil || stat.Starttime != start || ended(stat) {
			delete(t.members, pid)
		}
	}
	return len(t.members) > 0
}
