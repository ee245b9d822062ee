defaults:
  - mixer: qmix
  - _self_

name: qmix
_target_: cd3t.algorithms.q_learning.QLearning
width: 64
td: ${td}
