"""Compares JSON."""
