#!/bin/bash
# Adds workers to a running cluster until the allocation ends: sbatch --array=1-8 deploy/workers.sbatch
# It needs `skerry` on the PATH, and SKERRY_URL (with SSL_CERT_FILE, for TLS) in the environment of sbatch.
#SBATCH --job-name=skerry-worker
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=1G
#SBATCH --time=04:00:00
# The worker hands its islands back when it is signalled, half a minute before the end.
#SBATCH --signal=B:TERM@30

: "${SKERRY_URL:?set SKERRY_URL to the URL of the broker}"
export SKERRY_THREADS="${SLURM_CPUS_PER_TASK:-1}"
exec skerry agent worker
