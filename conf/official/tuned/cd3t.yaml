# @package _global_
# Not the paper's method: a subtask chooses a policy, and forbids no action.
defaults:
  - tuned/qmix
  - _self_

algo:
  action_sets: all
