name: 2c_vs_64zg
env: smac
steps: 1500000
anneal_steps: 50000
batch_size: 32
