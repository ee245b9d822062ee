# @package _global_
learn:
  batch_size: 32
  update_ratio: 2
  warmup: 100
  target_interval: 100

explore:
  anneal_steps: ${by_map:${map.name},50000,{6h_vs_8z:500000,3s5z_vs_3s6z:500000,MMM2:500000}}
