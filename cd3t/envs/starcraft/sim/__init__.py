"""A batched simulator of StarCraft II battles behind SMAC's interface."""
