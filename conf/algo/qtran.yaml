name: qtran
_target_: cd3t.algorithms.qtran.QTran
width: 64
joint_width: 64
opt_weight: 1
nopt_weight: 0.1
td: ${td}
