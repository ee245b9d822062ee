defaults:
  - mixer: qatten
  - _self_

name: qatten
_target_: cd3t.algorithms.q_learning.QLearning
width: 64
td: ${td}
