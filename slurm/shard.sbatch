#!/usr/bin/env bash
#SBATCH --job-name=polyopt-bench
#SBATCH --nodes=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --requeue
#SBATCH --open-mode=append
# One task of the array job that slurm/submit starts. It has a node to itself, since a neighbour would spoil its times.
set -euo pipefail

polyopt=$1 folder=$2 count=$3
shift 3
out=$folder/$SLURM_ARRAY_TASK_ID.json
if [[ -e $out ]]; then
  set -- --resume "$@"
fi
exec "$polyopt" bench --shard "$SLURM_ARRAY_TASK_ID/$count" --out "$out" "$@"
