# @package _global_
learn:
  batch_size: 32

explore:
  anneal_steps: ${by_map:${map.name},70000,{6h_vs_8z:500000,3s5z_vs_3s6z:500000,27m_vs_30m:500000}}
