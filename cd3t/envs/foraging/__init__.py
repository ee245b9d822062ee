"""Level-Based Foraging: the `lbforaging` package and a batched copy of it."""
