"""Implements the three kinds of store: a folder, an S3 bucket and a collector."""
