// Package job reads from an environment which batch job and task it is in.
package job

import (
	"strconv"
	"strings"
)

// Job is where a process runs. Fields are empty where they do not apply.
type Job struct {
	Scheduler string // Slurm or PBS
	ID        string
	Name      string
	Node      string // the scheduler's name for this node
	Rank      string // only for a task that a launcher started
	Nodes     int
	Tasks     int
}

// FromEnv knows Slurm, PBS, Open MPI and the PMI launchers.
func FromEnv(getenv func(string) string) Job {
	first := func(names ...string) string {
		for _, name := range names {
			if value := getenv(name); value != "" {
				return value
			}
		}
		return ""
	}
	highest := func(names ...string) (count int) {
		for _, name := range names {
			n, _ := strconv.Atoi(getenv(name))
			count = max(count, n)
		}
		return count
	}
	j := Job{
		Node: getenv("SLURMD_NODENAME"),
		// MPI's rank goes first: under mpirun, Slurm's is that of MPI's daemon.
		Rank:  first("OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID"),
		Nodes: highest("SLURM_JOB_NUM_NODES", "SLURM_NNODES", "PBS_NUM_NODES"),
		Tasks: highest("SLURM_NTASKS", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "PALS_LOCAL_SIZE"),
	}
	if j.ID = first("SLURM_JOB_ID", "SLURM_JOBID"); j.ID != "" {
		j.Scheduler, j.Name = "Slurm", getenv("SLURM_JOB_NAME")
	} else if j.ID = getenv("PBS_JOBID"); j.ID != "" {
		j.Scheduler, j.Name = "PBS", getenv("PBS_JOBNAME")
	}
	// A batch script has SLURM_PROCID too, but no step; the interactive and
	// other special steps have numbers beyond 31 bits.
	if _, err := strconv.ParseInt(getenv("SLURM_STEP_ID"), 10, 32); err == nil && j.Rank == "" {
		j.Rank = getenv("SLURM_PROCID")
	}
	return j
}

// CountPBSNodes returns how many hosts a PBS_NODEFILE names.
func CountPBSNodes(nodefile []byte) int {
	hosts := map[string]bool{}
	for host := range strings.FieldsSeq(string(nodefile)) {
		hosts[host] = true
	}
	return len(hosts)
}

// Parallel reports whether other nodes or tasks may be writing logs too.
func (j Job) Parallel() bool { return j.Nodes > 1 || j.Tasks > 1 || j.Rank != "" && j.Tasks == 0 }
