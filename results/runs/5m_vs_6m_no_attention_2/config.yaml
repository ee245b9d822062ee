env:
  name: smac
  sort_enemies: false
  scenario: null
  timeout: 300
map:
  name: 5m_vs_6m
  env: smac
  steps: 1500000
  anneal_steps: 50000
  batch_size: 32
engine: builtin
workers: auto
seed: 2
name: 5m_vs_6m_no_attention_2
steps: 1000000
subtasks: 3
cluster_at: 50000
device: auto
threads: 1
kernels: fused
init_from: null
td:
  discount: 0.99
  trace: 0.0
  weight: 1.0
algo:
  name: cd3t
  mixer:
    _target_: cd3t.nets.mixers.QMixer
    _partial_: true
    width: 32
    hyper_width: 64
  _target_: cd3t.algorithms.cd3t.CD3T
  subtasks: 3
  action_sets: repaired
  trains_encoder: true
  whiten: true
  interval: 5
  cluster_at: 50000
  width: 64
  latent_dim: 20
  context_dim: 32
  reward_weight: 10
  diffusion_weight: 0.1
  diffusion:
    _target_: cd3t.nets.diffusion.Diffusion
    _partial_: true
    steps: 1000
    beta_start: 0.0001
    beta_end: 0.02
    widths:
    - 128
    - 64
    - 32
    token_width: 32
  td:
    discount: 0.99
    trace: 0.0
    weight: 1.0
ablation:
  name: no_attention
  of: cd3t
recipe: paper
learn:
  batch_size: 32
  buffer_size: 5000
  round_size: 16
  update_ratio: 1.0
  warmup: 0
  target_interval: 200
  max_grad_norm: 10.0
  bootstrap_timeouts: false
  shards: 1
  overlap: auto
  optimizer:
    _target_: torch.optim.RMSprop
    lr: 0.0005
    eps: 1.0e-05
    foreach: true
explore:
  start: 1.0
  finish: 0.05
  anneal_steps: 50000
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
