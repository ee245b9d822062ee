name: 3s_vs_5z
env: smac
steps: 2000000
anneal_steps: 50000
batch_size: 32
