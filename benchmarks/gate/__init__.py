"""The benchmark of the gate as a whole. `python -m benchmarks.gate --help` says how to run it."""
