defaults:
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none  # or fontTools fills the console

runs: ???  # a folder, which is searched for runs at any depth
out: report
wandb: false  # also save the comparison as a wandb Report

hydra:
  run:
    dir: .
  output_subdir: null
