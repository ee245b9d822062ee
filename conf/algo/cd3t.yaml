# The paper's Table 5. docs/method.md says where the other values come from.
defaults:
  - mixer: attention
  - _self_

name: cd3t
_target_: cd3t.algorithms.cd3t.CD3T
subtasks: ${subtasks}
action_sets: repaired  # or `clusters`, the paper's letter; or `all`, which restricts nothing
trains_encoder: true
whiten: true  # false is the paper's letter
interval: 5
cluster_at: ${cluster_at}
width: 64
latent_dim: 20
context_dim: 32
reward_weight: 10  # λ_dr
diffusion_weight: 0.1  # η_d
diffusion:
  _target_: cd3t.nets.diffusion.Diffusion
  _partial_: true
  steps: 1000
  beta_start: 1.0e-4
  beta_end: 0.02
  widths: [128, 64, 32]
  token_width: 32
td: ${td}
