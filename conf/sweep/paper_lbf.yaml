# @package _global_
# Figure 2.
name: paper_lbf

hydra:
  sweeper:
    params:
      env: lbf
      map: 4p2f,3p3f
      algo: cd3t,vdn,qmix,qtran,qplex,cds,rode,gomarl,acorm,acorm_oc,dt2gs
      seed: range(5)
