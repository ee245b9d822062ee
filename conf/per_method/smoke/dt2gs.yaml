# @package _global_
algo:
  rollout_steps: 100
  epochs: 1
  minibatches: 2
