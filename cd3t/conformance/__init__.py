"""Properties that every method should keep. `python -m cd3t.conformance` tests yours."""
