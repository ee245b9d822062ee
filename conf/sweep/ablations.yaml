# @package hydra.sweeper.params
ablation: none,no_diffusion,no_attention
