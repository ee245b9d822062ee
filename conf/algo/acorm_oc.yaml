defaults:
  - acorm
  - _self_

name: acorm_oc
cluster_at: ${cluster_at}
