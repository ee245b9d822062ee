defaults: [protoss_10_vs_10]
