_target_: hysteretic.WeightedSum
_partial_: true
