"""Turns the merged summary into findings, blind spots and a verdict."""
