# Give `run`, or else `policy=random` or `policy=heuristic` with `env` and `map`.
defaults:
  - _self_
  - env: smac
  - map: default_${env}
  - override hydra/job_logging: none

run: null
policy: trained
episodes: 200
seed: 0

engine: auto  # with `run`, the engine that it was trained on
device: auto
workers: auto

hydra:
  run:
    dir: .
  output_subdir: null
