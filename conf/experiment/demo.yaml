# @package _global_
# CD3T learns a small simulated battle in a few minutes on two cores.
defaults:
  - override /map: 3m

engine: builtin
steps: 150000
cluster_at: 10000

explore:
  anneal_steps: 20000
