"""Which of production's use cases the team's tests never exercise."""

from neo.coverage.uncovered import Tests

__all__ = ["Tests"]
