# @package _global_
# A control that the paper lacks: the action encoder keeps its initial weights.
ablation:
  name: random_representations
  of: cd3t

algo:
  trains_encoder: false
  diffusion: null
