# @package _global_
algo:
  regroup_interval: 500
  regroup_batches: 1
  regroup_batch_size: 4
