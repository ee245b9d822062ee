# @package hydra.sweeper.params
subtasks: 3,4,5
