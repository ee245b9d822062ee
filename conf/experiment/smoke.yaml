# @package _global_
# Seconds long, and passes through every phase of the method. See conf/per_method/smoke too.
steps: 3000
cluster_at: 1000

learn:
  batch_size: 4
  round_size: 4
  warmup: 0
  target_interval: 8

explore:
  anneal_steps: 1000

test:
  interval: 1000
  episodes: 4
