"""The noise test, which `significance.py` runs, and its parts."""
