"""One file a method: how it acts, its losses and its phases."""
