"""Reads files that hold one request a line: access logs and lists of URLs."""
