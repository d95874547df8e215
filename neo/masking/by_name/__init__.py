"""Finds values that are sensitive because of their name."""
