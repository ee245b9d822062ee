# @package _global_
learn:
  batch_size: 32
  target_interval: null  # it has soft targets
  optimizer: {_target_: torch.optim.Adam, lr: 6.0e-4, eps: 1.0e-8}

explore:
  finish: 0.02
  anneal_steps: 80000
