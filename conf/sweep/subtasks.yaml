# @package _global_
# Figure 4's subtask counts, on the map that you give.
name: subtasks

hydra:
  sweeper:
    params:
      subtasks: 3,4,5
      seed: range(5)
