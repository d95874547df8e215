"""Compares HTML and XML."""
