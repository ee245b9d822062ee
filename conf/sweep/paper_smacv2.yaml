# @package _global_
# Figure 10.
name: paper_smacv2
engine: official

hydra:
  sweeper:
    params:
      env: smacv2
      map: protoss_10_vs_10,terran_10_vs_10,zerg_10_vs_10
      algo: cd3t,vdn,qmix,qtran,qplex,cds,rode,gomarl,acorm,acorm_oc,dt2gs
      seed: range(5)
