# @package _global_
# It is not a Q-learning method, so it keeps its own settings.
defaults:
  - paper/dt2gs
