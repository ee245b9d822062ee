env:
  name: smac
  sort_enemies: false
  scenario: null
  timeout: 300
  ignore_recovery: true
map:
  name: 6h_vs_8z
  env: smac
  steps: 4000000
  anneal_steps: 100000
  batch_size: 32
engine: builtin
workers: auto
seed: 0
name: 6h_vs_8z_tuned_qmix_no_recovery_0
steps: 2600000
subtasks: 3
cluster_at: 50000
device: auto
threads: 1
kernels: fused
init_from: null
td:
  discount: 0.99
  trace: 0.3
  weight: 0.5
algo:
  name: qmix
  mixer:
    _target_: cd3t.nets.mixers.QMixer
    _partial_: true
    width: 32
    hyper_width: 64
  _target_: cd3t.algorithms.q_learning.QLearning
  width: 64
  td:
    discount: 0.99
    trace: 0.3
    weight: 0.5
  aims: true
ablation:
  name: none
  of: null
recipe: tuned
learn:
  batch_size: 32
  buffer_size: 5000
  round_size: 16
  update_ratio: 0.5
  warmup: 0
  target_interval: 200
  max_grad_norm: 10.0
  bootstrap_timeouts: false
  shards: 1
  overlap: auto
  optimizer:
    _target_: torch.optim.Adam
    lr: 0.001
    eps: 1.0e-08
    foreach: true
explore:
  start: 1.0
  finish: 0.05
  anneal_steps: 500000
test:
  interval: 10000
  episodes: 32
checkpoint:
  minutes: 5.0
  keep_replay: false
wandb:
  mode: disabled
  project: cd3t
  entity: null
