env:
  name: lbf
  players: null
  foods: null
  size: 10
  sight: 2
  max_player_level: 3
  force_coop: false
  episode_limit: 50
  step_penalty: 0.002
map:
  name: 4p2f
  env: lbf
  steps: 1050000
  anneal_steps: 50000
  batch_size: 32
engine: builtin
workers: auto
seed: 0
name: format_1
steps: 1400
subtasks: 3
cluster_at: 300
device: cpu
threads: auto
kernels: fused
init_from: null
td:
  discount: 0.99
  trace: 0.0
  weight: 1.0
algo:
  name: cd3t
  mixer:
    _target_: cd3t.nets.attention_mixers.AttentionMixer
    _partial_: true
    heads: 2
    key_width: 2
    hyper_width: 4
    bias_width: 4
  _target_: cd3t.algorithms.cd3t.CD3T
  subtasks: 3
  action_sets: repaired
  interval: 5
  cluster_at: 300
  width: 4
  latent_dim: 4
  context_dim: 4
  reward_weight: 10
  diffusion_weight: 0.1
  diffusion:
    _target_: cd3t.nets.diffusion.Diffusion
    _partial_: true
    steps: 1000
    beta_start: 0.0001
    beta_end: 0.02
    widths:
    - 4
    - 4
    token_width: 4
  td:
    discount: 0.99
    trace: 0.0
    weight: 1.0
  trains_encoder: true
  whiten: true
ablation:
  name: none
  of: null
recipe: paper
learn:
  batch_size: 4
  buffer_size: 4
  round_size: 4
  update_ratio: 1.0
  warmup: 0
  target_interval: 8
  max_grad_norm: 10.0
  bootstrap_timeouts: false
  shards: 2
  overlap: auto
  optimizer:
    _target_: torch.optim.RMSprop
    lr: 0.0005
    eps: 1.0e-05
    foreach: true
explore:
  start: 1.0
  finish: 0.05
  anneal_steps: 1000
test:
  interval: 200
  episodes: 4
checkpoint:
  minutes: 5.0
  keep_replay: false
wandb:
  mode: disabled
  project: cd3t
  entity: null
