name: protoss_20_vs_23
env: smacv2
steps: 2000000
anneal_steps: 50000
batch_size: 128
