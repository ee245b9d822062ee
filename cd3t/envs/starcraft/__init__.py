"""SMAC and SMACv2: their scenarios, the real game and a simulator of it."""
