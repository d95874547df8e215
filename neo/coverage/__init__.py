"""Finds the use cases of production that the team's tests never exercise."""

from neo.coverage.uncovered import Tests

__all__ = ["Tests"]
