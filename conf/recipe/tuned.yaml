# @package _global_
# PyMARL2's settings, with the paper's budgets and tests.
recipe: tuned

learn:
  batch_size: 128
  update_ratio: 0.125
  optimizer:
    _target_: torch.optim.Adam
    lr: 1.0e-3
    eps: 1.0e-8
    foreach: true

explore:
  anneal_steps: ${by_map:${map.name},100000,{6h_vs_8z:500000}}

td:
  discount: 0.99
  trace: ${by_map:${map.name},0.6,{6h_vs_8z:0.3}}
  weight: 0.5
