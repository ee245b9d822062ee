# @package _global_
# The recipe's copies take the place of its soft targets.
algo:
  target_rate: 0
