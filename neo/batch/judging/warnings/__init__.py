"""Finds the faults of the set-up that a window shows. The builds are not to blame for these."""
