"""What differs between two runs of the same code: readings of the clock and random values. Both are called draws."""
