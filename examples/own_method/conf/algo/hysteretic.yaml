defaults:
  - mixer: weighted_sum
  - _self_

name: hysteretic
_target_: hysteretic.Hysteretic
bad_news_weight: 0.5
width: 64
td: ${td}
