# @package _global_
subtasks: 4

algo:
  name: dt2gs
  _target_: cd3t.algorithms.dt2gs.DT2GS
  subtasks: ${subtasks}
  width: 64
  heads: 3
  latent_dim: 8
  rollout_steps: 6400
  epochs: 5
  minibatches: 8
  chunk_length: 10
  discount: 0.99
  gae_lambda: 0.95
  clip: 0.2
  entropy_weight: 0.01
  huber_delta: 10
  decay_steps: ${steps}
