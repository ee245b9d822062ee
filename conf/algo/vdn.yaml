defaults:
  - mixer: sum
  - _self_

name: vdn
_target_: cd3t.algorithms.q_learning.QLearning
width: 64
td: ${td}
