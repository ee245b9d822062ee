env:
  name: smac
  sort_enemies: false
  scenario: null
  timeout: 300
map:
  name: 2s3z
  env: smac
  steps: 1500000
  anneal_steps: 50000
  batch_size: 32
engine: builtin
workers: auto
seed: 0
name: 2s3z_gomarl_0
steps: 500000
subtasks: 3
cluster_at: 50000
device: auto
threads: 1
kernels: fused
init_from: null
td:
  discount: 0.99
  trace: 0.6
  weight: 0.5
algo:
  name: gomarl
  _target_: cd3t.algorithms.gomarl.GoMARL
  width: 64
  mixer_width: 32
  lasso_start: 0.005
  lasso_decay: 0.96
  diversity_weight: 0.005
  regroup_interval: 100000
  regroup_threshold: 0.7
  regroup_batches: 4
  regroup_batch_size: 256
  td:
    discount: 0.99
    trace: 0.6
    weight: 0.5
ablation:
  name: none
  of: null
recipe: paper
learn:
  batch_size: 128
  buffer_size: 5000
  round_size: 16
  update_ratio: 0.125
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
  anneal_steps: 100000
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
