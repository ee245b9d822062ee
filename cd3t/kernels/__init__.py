"""Fast numerical routines that sit beneath the networks."""
