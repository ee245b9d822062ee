# @package _global_
# A sweep as one SLURM job array. docs/cluster.md is the guide.
defaults:
  - override /hydra/launcher: submitit_slurm

hydra:
  launcher:
    name: ${name}
    cpus_per_task: 2  # one for each shard; on the real game, one for each worker
    mem_gb: 16
    timeout_min: 240  # a run that needs longer saves, and is requeued
    max_num_timeout: 100
    signal_delay_s: 120  # time to end the round and save
    array_parallelism: 256
