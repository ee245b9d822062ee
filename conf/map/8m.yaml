name: 8m
env: smac
steps: 1000000
anneal_steps: 50000
batch_size: 32
