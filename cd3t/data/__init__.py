"""Episodes on their way from an environment to a loss."""
