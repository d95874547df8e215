"""Runs the capture core in a proxy worker: settings, reloading, the fleet lease, counters and masking."""
