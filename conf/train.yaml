# docs/configuration.md describes every key.
defaults:
  - _self_
  - recipe: paper
  - env: smac
  - map: default_${env}
  - algo: cd3t
  - ablation: none
  - sweep: null
  - experiment: null
  - override hydra/job_logging: none

name: ${launch_name:}
seed: 0
steps: ${map.steps}
subtasks: 3
cluster_at: 50000

engine: auto
device: auto
threads: auto
workers: auto

checkpoint:
  minutes: 5

wandb:
  mode: auto
  project: cd3t
  entity: null

hydra:
  run:
    dir: outputs/${name}
  sweep:
    dir: multirun/${name}
    subdir: ${job_folder:${hydra.overrides.task}}
  output_subdir: null  # nothing is written into a folder before the run accepts it
