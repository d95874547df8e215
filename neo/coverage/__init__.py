"""Finds the use cases of production that the team's tests never exercise."""

from neo.coverage.uncovered import CoverageSource

__all__ = ["CoverageSource"]
