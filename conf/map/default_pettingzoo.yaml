name: custom
env: pettingzoo
steps: 2000000
anneal_steps: 50000
batch_size: 32
