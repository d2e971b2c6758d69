// Package host measures what a job takes of its node besides the GPUs: cores,
// memory and I/O. It reads nothing that locks a process's address space, as
// smaps does, and so cannot stall the job.
package host

import (
	"math"
	"runtime"

	"github.com/prometheus/procfs"

	"gputrack/internal/proc"
)

// Reading is one look at the job. NaN is unknown.
type Reading struct {
	// Since the look before.
	CPUSeconds, ReadBytes, WrittenBytes float64
	OOMKill                             bool

	CoresAllowed, MemoryBytes, LimitBytes float64

	Unavailable string // what is unknown although there are processes, and why
}

// Monitor follows the processes of a tree.
type Monitor struct {
	table    *proc.Table
	fs       procfs.FS
	tree     *proc.Tree
	wholeJob bool
	mounts   []*procfs.MountInfo

	census                  census
	memory, cpu, cpuAccount cgroup
	jobCPU                  float64            // seconds by the job's cgroup, at the last look
	oomKills                map[string]float64 // by cgroup, at the last look
}

// New returns a Monitor. If the tree is the tracker's whole batch job, the
// job's cgroups give what they can.
func New(table *proc.Table, tree *proc.Tree, wholeJob bool) *Monitor {
	m := &Monitor{table: table, fs: table.FS(), tree: tree, wholeJob: wholeJob, jobCPU: math.NaN()}
	m.mounts, _ = m.fs.GetMounts()
	return m
}

// Read takes milliseconds, and may block on a process that is stuck.
func (m *Monitor) Read() Reading {
	var all []*process
	began := proc.Now()
	for member := range m.tree.Members {
		all = append(all, m.census.measure(member, m.table.IsTracker(member)))
		runtime.Gosched() // the tracker runs on one core, and the polls go first
	}
	r := m.census.update(all, began)
	workers := workersOf(all)
	m.findCgroups(all, workers)

	jobCPU := m.cpuAccount.job().cpuSeconds()
	if used := jobCPU - m.jobCPU; used >= 0 {
		r.CPUSeconds = used
	}
	m.jobCPU = jobCPU
	r.CoresAllowed = min(allowedCores(m.fs, workers), m.cpu.quota())
	m.readMemory(&r, workers)
	return r
}

// findCgroups goes by the oldest worker's, unless the job has its own. Before a
// command starts, those of the tracker that will start it stand in.
func (m *Monitor) findCgroups(all, workers []*process) {
	var entries []procfs.Cgroup
	switch self, err := m.fs.Self(); {
	case err == nil && m.wholeJob && m.table.InJobCgroup():
		entries, _ = self.Cgroups()
	case len(workers) > 0:
		entries, _ = workers[0].Cgroups()
	case len(all) > 0 && m.memory.dir == "":
		entries, _ = all[0].Cgroups()
	}
	if len(entries) > 0 {
		find := func(controller string) cgroup { return findCgroup(m.mounts, entries, controller, m.wholeJob) }
		m.memory, m.cpu, m.cpuAccount = find("memory"), find("cpu"), find("cpuacct")
	}
}

func (m *Monitor) readMemory(r *Reading, workers []*process) {
	node, _ := m.fs.Meminfo()
	known := func(bytes *uint64) float64 {
		if bytes == nil {
			return math.NaN()
		}
		return float64(*bytes)
	}
	r.LimitBytes = min(known(node.MemTotalBytes), m.memory.memoryLimit())

	r.MemoryBytes = m.memory.job().residentBytes()
	hasItsCgroup := !math.IsNaN(r.MemoryBytes)
	if !hasItsCgroup {
		// The sum may count a shared page twice; what holds the processes does not.
		bound := known(node.ActiveAnonBytes) + known(node.InactiveAnonBytes) + known(node.UnevictableBytes)
		var holdsAll bool
		if holdsAll, hasItsCgroup = m.compareWithCgroup(workers); holdsAll {
			bound = m.memory.residentBytes()
		}
		if r.MemoryBytes = m.census.residentBytes(workers); bound < r.MemoryBytes {
			r.MemoryBytes = bound
		}
	}

	// In a cgroup that is shared, the victim could be anyone's.
	var kills map[string]float64
	if hasItsCgroup {
		kills = m.memory.oomKills()
	}
	if _, watched := m.oomKills[m.memory.dir]; watched {
		for dir, count := range kills {
			r.OOMKill = r.OOMKill || count > m.oomKills[dir]
		}
	}
	m.oomKills = kills
}

// compareWithCgroup reports whether the memory cgroup has all the workers in
// it, and whether it has nothing but the tree, the tracker and what started them.
func (m *Monitor) compareWithCgroup(workers []*process) (holdsAll, holdsOnly bool) {
	pids := m.memory.pids()
	holdsAll, holdsOnly = len(pids) > 0, m.memory.dir != ""
	for _, p := range workers {
		holdsAll = holdsAll && pids[p.PID]
	}
	for _, pid := range m.table.Lineage() {
		delete(pids, pid)
	}
	for pid := range pids {
		if m.census.processes[pid] == nil && m.tree.Excludes(pid) {
			return holdsAll, false
		}
	}
	return holdsAll, holdsOnly
}
