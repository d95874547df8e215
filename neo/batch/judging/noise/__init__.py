"""The parts of the noise test in `noise_significance.py`."""
