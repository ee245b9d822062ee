name: 10m_vs_11m
env: smac
steps: 2000000
anneal_steps: 50000
batch_size: 32
