#!/usr/bin/env bash
# One shard of a job array. Arguments: MODEL LOG [FLAG OF whet tune]...
#
# Timing is best on a node of one's own (--exclusive), and all shards should get the same kind of
# processor (--constraint). The signal lets whet stop in order before the time limit.
#SBATCH --job-name=whet-tune
#SBATCH --cpus-per-task=1
#SBATCH --time=30
#SBATCH --signal=B:TERM@60
set -euo pipefail
model=$1 log=$2
shift 2

# Each shard has a log of its own, since a cluster's file system may have no locks.
exec whet tune "$model" --db "$log.shards/$SLURM_ARRAY_TASK_ID.jsonl" \
  --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" "$@"
