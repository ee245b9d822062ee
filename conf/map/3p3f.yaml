name: 3p3f
env: lbf
steps: 1050000
anneal_steps: 50000
batch_size: 32
