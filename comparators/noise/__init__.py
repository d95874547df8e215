"""Recognises differences that are noise, or within a tolerance."""
