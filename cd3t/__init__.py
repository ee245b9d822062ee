"""CD3T and its baselines for cooperative multi-agent reinforcement learning."""
