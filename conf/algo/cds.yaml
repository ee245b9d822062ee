defaults:
  - mixer: qplex
  - _self_

name: cds
_target_: cd3t.algorithms.cds.CDS
width: 64
mixer:
  weighted_heads: false
# The authors give these for six maps. Elsewhere, the weakest of their rewards.
beta: ${by_map:${map.name},0.01,{corridor:0.1,6h_vs_8z:0.1,3s5z_vs_3s6z:0.03,MMM2:0.07,3s_vs_5z:0.04}}
beta_1: ${by_map:${map.name},2,{corridor:0.5,3s_vs_5z:0.5}}
beta_2: ${by_map:${map.name},1,{corridor:0.5,3s_vs_5z:0.5}}
fade_rate: ${by_map:${map.name},0,{corridor:5}}
local_weight: 0.1
predictor_width: 128
predictor_batch: 256
predictor_optimizer:
  _target_: torch.optim.Adam
  _partial_: true
  lr: 1.0e-3
  fused: true
td: ${td}
