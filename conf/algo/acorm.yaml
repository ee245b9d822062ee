defaults:
  - mixer: qmix
  - _self_

name: acorm
_target_: cd3t.algorithms.acorm.ACORM
width: 64
embedding_dim: 128
role_dim: 64
heads: 4
head_width: 32
clusters: 3
cluster_at: null
decoder_updates: 120
decoder_optimizer:
  _target_: torch.optim.Adam
  _partial_: true
  lr: 1.0e-3
contrast_updates: 100
contrast_interval: 200
contrast_optimizer:
  _target_: torch.optim.Adam
  _partial_: true
  lr: 8.0e-4
momentum_rate: 0.005
target_rate: 0.005
lr_decay: 0.98
lr_decay_interval: 500
td: ${td}
