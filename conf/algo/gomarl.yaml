name: gomarl
_target_: cd3t.algorithms.gomarl.GoMARL
width: 64
mixer_width: 32
lasso_start: 0.005
lasso_decay: 0.96  # at each regrouping
diversity_weight: 0.005
regroup_interval: 100000
regroup_threshold: 0.7
regroup_batches: 4
regroup_batch_size: 256
td: ${td}
