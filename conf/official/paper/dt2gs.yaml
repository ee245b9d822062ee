# @package _global_
learn:
  target_interval: null
  optimizer: {_target_: torch.optim.Adam, lr: 5.0e-4, eps: 1.0e-5}
