# @package _global_
defaults:
  - mixer@algo.mixer: qmix
  - _self_

# Clusters; the roles may be more or fewer. RODE's five would only list LBF's six actions.
subtasks: ${by_map:${map.env},${by_map:${map.name},5,{corridor:3}},{lbf:3}}

algo:
  name: rode
  _target_: cd3t.algorithms.rode.RODE
  subtasks: ${subtasks}
  interval: 5
  cluster_at: ${cluster_at}
  width: 64
  latent_dim: 20
  context_dim: 32
  reward_weight: 10
  replay_epsilon: 0.05
  td: ${td}
