#!/usr/bin/env bash
#SBATCH --job-name=polyopt-merge
#SBATCH --time=10
# The job that slurm/submit starts after the shards.
set -euo pipefail

polyopt=$1 folder=$2
exec "$polyopt" merge "$folder"/*.json
