"""Reads JSON, markup and escapes by position, so that text that is not masked stays unchanged."""
