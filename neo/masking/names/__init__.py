"""Decides which field names are sensitive."""
