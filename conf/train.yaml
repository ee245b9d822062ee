# docs/configuration.md describes every key.
defaults:
  - _self_
  - recipe: paper
  - env: smac
  - map: default_${env}
  - algo: cd3t
  - optional official: ${recipe}/${algo}
  - ablation: none
  - sweep: null
  - experiment: null
  - optional per_method: ${experiment}/${algo}
  - launcher: null
  - override hydra/job_logging: none

name: ${launch_name:}
seed: 0
steps: ${map.steps}
subtasks: 3
cluster_at: 50000
init_from: null

learn:
  buffer_size: 5000
  round_size: 16
  warmup: 0
  target_interval: 200
  max_grad_norm: 10
  bootstrap_timeouts: false
  shards: 2
  overlap: auto

explore:
  start: 1.0
  finish: 0.05

test:
  interval: 10000
  episodes: 32

engine: auto
device: auto
threads: auto
workers: auto
kernels: fused

checkpoint:
  minutes: 5
  keep_replay: false

wandb:
  mode: auto
  project: cd3t
  entity: null

hydra:
  callbacks:
    freeze_configs:
      _target_: cd3t.sweeps.FreezeConfigs
  run:
    dir: outputs/${name}
  sweep:
    dir: multirun/${name}
    subdir: ${job_folder:${hydra.overrides.task}}
  output_subdir: null  # nothing is written into a folder before the run accepts it
