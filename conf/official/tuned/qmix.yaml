# @package _global_
# Our own tuning, which CD3T shares. docs/tuning.md has the trials.
learn:
  batch_size: 32
  update_ratio: 0.5

algo:
  aims: true
