"""Compares the status, the headers and the request line."""
