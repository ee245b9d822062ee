name: 2s3z
env: smac
steps: 1500000
anneal_steps: 50000
batch_size: 32
