name: 3s5z_vs_3s6z
env: smac
steps: 4000000
anneal_steps: 100000
batch_size: 32
