name: 1c3s5z
env: smac
steps: 2000000
anneal_steps: 50000
batch_size: 32
