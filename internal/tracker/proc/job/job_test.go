package job

import (
	"strings"
	"testing"
)

func TestFromEnv(t *testing.T) {
	for environment, want := range map[string]Job{
		"": {},
		"SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_JOB_NUM_NODES=2 SLURMD_NODENAME=n1":              {Scheduler: "Slurm", ID: "7", Restarts: "0", Node: "n1", Nodes: 2},
		"SLURM_JOB_ID=7 SLURM_PROCID=3 SLURM_STEP_ID=0 SLURM_NTASKS=4":                        {Scheduler: "Slurm", ID: "7", Restarts: "0", Rank: "3", Step: "0", Tasks: 4},
		"SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_STEP_ID=-5 SLURM_NNODES=4":                       {Scheduler: "Slurm", ID: "7", Restarts: "0", Nodes: 4},
		"SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_STEP_ID=2 SLURM_NNODES=4 SLURM_STEP_NUM_NODES=1": {Scheduler: "Slurm", ID: "7", Restarts: "0", Rank: "0", Step: "2", Nodes: 1},
		"SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_STEP_ID=4294967290":                              {Scheduler: "Slurm", ID: "7", Restarts: "0"},
		"SLURM_JOB_ID=7 SLURM_PROCID=1 SLURM_STEP_ID=0 OMPI_COMM_WORLD_RANK=5":                {Scheduler: "Slurm", ID: "7", Restarts: "0", Rank: "5", Step: "0"},
		"PBS_JOBID=9.server PBS_NUM_NODES=3 OMPI_COMM_WORLD_SIZE=6 OMPI_COMM_WORLD_RANK=0":    {Scheduler: "PBS", ID: "9.server", Rank: "0", Nodes: 3, Tasks: 6},

		"SLURM_JOB_ID=7 SLURM_RESTART_COUNT=2 SLURM_JOB_END_TIME=1776124800": {Scheduler: "Slurm", ID: "7", Restarts: "2", EndTime: "1776124800"},
		"SLURM_JOB_ID=7 SLURM_JOB_END_TIME=soon":                             {Scheduler: "Slurm", ID: "7", Restarts: "0"},

		"LSB_JOBID=5 LSB_JOBINDEX=0 LSB_JOBNAME=md LSB_MCPU_HOSTS=a~4~b~4":                  {Scheduler: "LSF", ID: "5", Name: "md", Nodes: 2},
		"LSB_JOBID=5 LSB_JOBINDEX=3 LSB_JOBNAME=md[3] LSF_PM_TASKID=1":                      {Scheduler: "LSF", ID: "5[3]", Name: "md", Rank: "0"},
		"LSB_JOBID=5 LSB_JOBNAME=train~--token~x":                                           {Scheduler: "LSF", ID: "5"},
		"LSB_JOBID=5 LSB_MCPU_HOSTS=batch~1~a~42 JSM_NAMESPACE_RANK=2 JSM_NAMESPACE_SIZE=6": {Scheduler: "LSF", ID: "5", Rank: "2", Tasks: 6},

		"FLUX_JOB_ID=f2x FLUX_TASK_RANK=3 FLUX_JOB_SIZE=8 FLUX_JOB_NNODES=2": {Scheduler: "Flux", ID: "f2x", Rank: "3", Nodes: 2, Tasks: 8},
		"FLUX_JOB_ID=f2x FLUX_ENCLOSING_ID=f9":                               {Scheduler: "Flux", ID: "f9", Step: "f2x"},
		"SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=1 SLURM_NNODES=4 FLUX_JOB_ID=f2x FLUX_TASK_RANK=0 FLUX_JOB_NNODES=1": {
			Scheduler: "Slurm", ID: "7", Restarts: "0", Step: "0", Rank: "0", Nodes: 1},

		"JOB_ID=4 JOB_NAME=md": {},
		"SGE_ROOT=/sge":        {},
		"JOB_ID=4 SGE_TASK_ID=undefined JOB_NAME=md NHOSTS=2": {Scheduler: "Grid Engine", ID: "4", Name: "md", Nodes: 2},
		"JOB_ID=4 SGE_ROOT=/sge SGE_TASK_ID=9":                {Scheduler: "Grid Engine", ID: "4.9"},

		"RANK=16":                        {},
		"RANK=1 WORLD_SIZE=2":            {Rank: "1", Tasks: 2},
		"RANK=0 WORLD_SIZE=2 PMI_RANK=1": {Rank: "1"},
		"RANK=5 LOCAL_RANK=1 WORLD_SIZE=8 SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=1 SLURM_NTASKS=2": {
			Scheduler: "Slurm", ID: "7", Restarts: "0", Step: "0", Rank: "5", Tasks: 8},
	} {
		variables := map[string]string{}
		for entry := range strings.FieldsSeq(environment) {
			name, value, _ := strings.Cut(entry, "=")
			variables[name] = strings.ReplaceAll(value, "~", " ")
		}
		if got := FromEnv(func(name string) string { return variables[name] }); got != want {
			t.Errorf("%q gives %+v, want %+v", environment, got, want)
		}
	}
	if got := CountPBSNodes([]byte("a\na\nb\n")); got != 2 {
		t.Errorf("%d nodes, want 2", got)
	}
}

func TestWhichJobsMayHaveOtherLogs(t *testing.T) {
	for job, want := range map[Job]bool{
		{}:                              false,
		{Nodes: 1, Tasks: 1, Rank: "0"}: false,
		{Nodes: 2}:                      true,
		{Tasks: 2}:                      true,
		{Rank: "0"}:                     true,
	} {
		if job.Parallel() != want {
			t.Errorf("%+v is parallel: %v", job, !want)
		}
	}
}
