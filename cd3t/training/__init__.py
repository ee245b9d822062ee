"""The Lightning driver: module, callbacks and the run folder."""
