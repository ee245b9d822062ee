defaults:
  - mixer: qplex
  - _self_

name: qplex
_target_: cd3t.algorithms.q_learning.QLearning
width: 64
td: ${td}
