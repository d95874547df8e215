"""Counts the running sessions, in one instance or across all of them."""
