name: corridor
env: smac
steps: 4000000
anneal_steps: 100000
batch_size: 32
