#!/usr/bin/env bash
# Adds the shards' records to those that LOG already has. Argument: LOG
#SBATCH --job-name=whet-merge
#SBATCH --time=5
set -euo pipefail
log=$1

touch "$log"
exec whet merge "$log" "$log".shards/*.jsonl -o "$log"
