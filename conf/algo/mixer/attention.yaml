_target_: cd3t.nets.attention_mixers.AttentionMixer
_partial_: true
heads: 8
key_width: 32
hyper_width: 64
bias_width: 32
