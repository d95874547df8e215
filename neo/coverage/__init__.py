"""Which of production's use cases the team's tests never exercise."""

from neo.coverage.dimensions import dimensions_of

__all__ = ["dimensions_of"]
