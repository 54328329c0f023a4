#!/bin/sh
#SBATCH --nodes=4 --ntasks-per-node=1 --cpus-per-task=16 --requeue
#
# Trains by all-reduce, with one rank on each node:  sbatch slurm.sh distributed_mnist all-reduce ...
# The working folder must be one that all the nodes share.
set -eu

cluster=$PWD/cluster-$SLURM_JOB_ID
trap 'rm -rf "$cluster"' EXIT
# A job that is requeued may get other nodes.
rm -rf "$cluster"
workers=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed 's/$/:2222/' | paste -sd,)
weft cluster init "$cluster" --worker "$workers"

WEFT_CLUSTER=$cluster/cluster.json srun --kill-on-bad-exit "$@"
