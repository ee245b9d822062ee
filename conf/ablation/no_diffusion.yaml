# @package _global_
# The action encoder learns from the predictors (Eq. 2) alone.
ablation:
  name: no_diffusion
  of: cd3t

algo:
  diffusion: null
