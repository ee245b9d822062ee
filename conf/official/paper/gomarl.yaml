# @package _global_
learn:
  batch_size: 128
  update_ratio: 0.125
  optimizer: {_target_: torch.optim.Adam, lr: 1.0e-3, eps: 1.0e-8}

explore:
  anneal_steps: 100000

td:
  trace: 0.6
  weight: 0.5
