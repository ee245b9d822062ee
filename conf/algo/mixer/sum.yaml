_target_: cd3t.nets.mixers.Sum
_partial_: true
