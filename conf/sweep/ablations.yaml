# @package _global_
# Figure 4, on the map that you give.
name: ablations

hydra:
  sweeper:
    params:
      ablation: none,no_diffusion,no_attention
      seed: range(5)
