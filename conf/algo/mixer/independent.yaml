_target_: cd3t.nets.mixers.Independent
_partial_: true
