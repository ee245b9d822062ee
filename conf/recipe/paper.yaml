# @package _global_
# The paper's Tables 3 and 4, with PyMARL's optimiser. conf/official has the baselines that differ.
recipe: paper

learn:
  batch_size: ${map.batch_size}
  update_ratio: 1
  optimizer:
    _target_: torch.optim.RMSprop
    lr: 5.0e-4
    eps: 1.0e-5  # α is PyTorch's default, 0.99
    foreach: true

explore:
  anneal_steps: ${map.anneal_steps}

td:
  discount: 0.99
  trace: 0.0
  weight: 1.0
