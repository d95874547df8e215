"""Computes when each request is sent, for `--rate` and `--speed`."""

from dataclasses import dataclass


@dataclass
class Pace:
    rate: float | None = None
    """Send at most this many requests a second."""
    speed: float | None = None
    """Keep the source's gaps between requests, divided by this factor."""
    _first_request: tuple[float, float] | None = None
    _earliest: float = 0

    def next_send_time(self, saved_at: float | None, now: float) -> float:
        due = max(now, self._earliest)
        if self.speed and saved_at is not None:
            self._first_request = first_saved_at, began = self._first_request or (saved_at, now)
            due = max(due, began + (saved_at - first_saved_at) / self.speed)
        if self.rate:
            # Catch up on a sleep that woke a little late, to keep the rate. Catching up on a stall would be a burst.
            self._earliest = max(self._earliest, due - min(0.01, 0.5 / self.rate)) + 1 / self.rate
        return due
