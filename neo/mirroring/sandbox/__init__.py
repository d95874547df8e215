"""Runs the sandbox mode in a worker: the listener for captures, and its start and end as the settings change."""
