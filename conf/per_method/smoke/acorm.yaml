# @package _global_
algo:
  decoder_updates: 2
  contrast_updates: 2
  contrast_interval: 4
