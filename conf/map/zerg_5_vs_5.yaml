name: zerg_5_vs_5
env: smacv2
steps: 2000000
anneal_steps: 50000
batch_size: 128
