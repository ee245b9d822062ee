# @package _global_
# The paper's Tables 3 and 4, with PyMARL's optimiser.
recipe: paper

learn:
  batch_size: ${map.batch_size}
  buffer_size: 5000
  round_size: 16
  target_interval: 200
  max_grad_norm: 10
  bootstrap_timeouts: false
  shards: 2
  optimizer:
    _target_: torch.optim.RMSprop
    lr: 5.0e-4
    alpha: 0.99
    eps: 1.0e-5

explore:
  start: 1.0
  finish: 0.05
  anneal_steps: ${map.anneal_steps}

test:
  interval: 10000
  episodes: 32

algo:
  discount: 0.99
  td_lambda: 0.0
