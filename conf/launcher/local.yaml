# @package _global_
# A sweep's runs side by side on this machine, one to a core. They share the GPU if there is one.
defaults:
  - override /hydra/launcher: joblib

threads: 1

hydra:
  launcher:
    n_jobs: ${cores:}
    batch_size: 1
