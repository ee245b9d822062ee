_target_: cd3t.nets.attention_mixers.Qatten
_partial_: true
heads: 4
key_width: 32
hyper_width: 64
