defaults:
  - mixer: independent
  - _self_

name: iql
_target_: cd3t.algorithms.q_learning.QLearning
width: 64
td: ${td}
