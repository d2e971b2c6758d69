#!/bin/bash
#SBATCH --job-name=simulation
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --gres=gpu:2
#SBATCH --time=2-00:00:00

# Records every node of a job. Each task runs under a tracker, which exits with
# the task's status. Afterwards: reader logs/JOBID
srun tracker -o "logs/$SLURM_JOB_ID" -- ./simulation "$@"
