# Give `run`, or else `policy=random` or `policy=heuristic` with `env` and `map`.
defaults:
  - _self_
  - env: smac
  - map: default_${env}
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none  # or fontTools fills the console

run: null
policy: trained
checkpoint: final  # or `best`
episodes: 200
video: false
out: null  # where the video goes; by default RUN/replay
seed: 0

engine: auto  # with `run`, the engine that it was trained on
workers: auto

hydra:
  run:
    dir: .
  output_subdir: null
