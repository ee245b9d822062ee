# @package _global_
defaults:
  - smoke/acorm
