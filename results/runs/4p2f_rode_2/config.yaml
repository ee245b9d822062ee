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
seed: 2
name: 4p2f_rode_2
steps: 1050000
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
  name: rode
  mixer:
    _target_: cd3t.nets.mixers.QMixer
    _partial_: true
    width: 32
    hyper_width: 64
  _target_: cd3t.algorithms.rode.RODE
  subtasks: 3
  interval: 5
  cluster_at: 50000
  width: 64
  latent_dim: 20
  context_dim: 32
  reward_weight: 10
  replay_epsilon: 0.05
  td:
    discount: 0.99
    trace: 0.0
    weight: 1.0
ablation:
  name: none
  of: null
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
  anneal_steps: 70000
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
