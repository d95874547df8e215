"""Pauses the copies to a target that keeps failing."""

_FAILURES_TO_OPEN = 20
_SECONDS_BETWEEN_TRIALS = 2


class CircuitBreaker:
    """The breaker opens after many failures in a row, and then allows only trial copies until one is answered."""

    def __init__(self) -> None:
        self._failures = 0
        self._next_trial_at = 0.0

    @property
    def is_open(self) -> bool:
        return self._failures >= _FAILURES_TO_OPEN

    def allows(self, now: float) -> bool:
        return not self.is_open or now >= self._next_trial_at

    def record_attempt(self, now: float) -> None:
        self._next_trial_at = now + _SECONDS_BETWEEN_TRIALS

    def record_outcome(self, *, failed: bool) -> None:
        self._failures = self._failures + 1 if failed else 0
