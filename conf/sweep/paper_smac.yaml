# @package _global_
# Figure 3.
name: paper_smac
engine: official

hydra:
  sweeper:
    params:
      env: smac
      map: 8m,2s3z,3s5z,2c_vs_64zg,5m_vs_6m,3s5z_vs_3s6z,corridor,6h_vs_8z
      algo: cd3t,vdn,qmix,qtran,qplex,cds,rode,gomarl,acorm,acorm_oc,dt2gs
      seed: range(5)
