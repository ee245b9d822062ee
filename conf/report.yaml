defaults:
  - _self_
  - override hydra/job_logging: none

runs: ???  # a folder, which is searched for runs at any depth
out: report
wandb: false  # also save the comparison as a wandb Report

hydra:
  run:
    dir: .
  output_subdir: null
