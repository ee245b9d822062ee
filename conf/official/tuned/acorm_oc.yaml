# @package _global_
defaults:
  - tuned/acorm
