_target_: cd3t.nets.mixers.QMixer
_partial_: true
width: 32
hyper_width: 64
