# @package _global_
# QMIX's mixer at both levels.
defaults:
  - override /algo/mixer: qmix

ablation:
  name: no_attention
  of: cd3t
