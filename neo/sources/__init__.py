"""Reads saved requests: stores, and the kinds of file that `file_kinds.py` lists."""
