"""When each request is due."""

from dataclasses import dataclass


@dataclass
class Pace:
    rate: float | None = None
    """At most this many requests a second."""
    speed: float | None = None
    """Keep the source's own gaps, this many times faster."""
    _origin: tuple[float, float] | None = None
    _earliest: float = 0

    def due(self, saved_at: float | None, now: float) -> float:
        due = max(now, self._earliest)
        if self.speed and saved_at is not None:
            self._origin = first_saved_at, began = self._origin or (saved_at, now)
            due = max(due, began + (saved_at - first_saved_at) / self.speed)
        if self.rate:
            # A sleep wakes a little late: making that up keeps the rate, and making up a stall would be a burst.
            self._earliest = max(self._earliest, due - min(0.01, 0.5 / self.rate)) + 1 / self.rate
        return due
