"""Finds values that are sensitive because of what they look like, or because they were masked elsewhere."""
