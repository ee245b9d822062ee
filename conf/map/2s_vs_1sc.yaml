name: 2s_vs_1sc
env: smac
steps: 2000000
anneal_steps: 50000
batch_size: 32
