"""The share of requests that is mirrored, and the limits on copies. Pure but for chance."""

import hashlib
import random

from neo.http.cookies import find_cookies
from neo.http.heads import RawHeaders, values
from neo.rules.mirror import MirrorRules

_FAILURES_TO_OPEN = 20
_SECONDS_BETWEEN_TRIALS = 2


def is_sampled(headers: RawHeaders, percentage: float, rules: MirrorRules) -> bool:
    """A visitor's lot is the same on every host, and a higher percentage keeps all who were in at a lower one."""
    if rules.sticky and (visitor := _visitor(headers, *rules.sticks_to)):
        lot = int.from_bytes(hashlib.blake2b(visitor, digest_size=6).digest()) / 2**48
    else:
        lot = random.random()
    return lot * 100 < percentage


def after_one_copy(due: float, now: float, per_second: float) -> float | None:
    """The rate cap's next state, or None if this copy is one too many. A second's worth may come at once."""
    interval = 1 / per_second
    if due - now > max(1.0, interval) + 1:  # The cap was raised since.
        due = now
    due = max(due, now) + interval
    return due if due - now <= max(1.0, interval) + 1e-6 else None


class Breaker:
    """Spares a target that keeps failing: it then gets one trial copy now and again, until one is answered."""

    def __init__(self) -> None:
        self._failures = 0
        self._trial_at = 0.0

    @property
    def is_open(self) -> bool:
        return self._failures >= _FAILURES_TO_OPEN

    def allows(self, now: float) -> bool:
        return not self.is_open or now >= self._trial_at

    def note_copy(self, now: float) -> None:
        self._trial_at = now + _SECONDS_BETWEEN_TRIALS

    def note_outcome(self, *, failed: bool) -> None:
        self._failures = self._failures + 1 if failed else 0


def _visitor(headers: RawHeaders, kind: str, name: str) -> bytes:
    if kind == "header":
        return b",".join(values(headers, name.lower().encode()))
    cookies = (cookie for header in values(headers, b"cookie") for cookie in find_cookies(header))
    return next((cookie.value for cookie in cookies if cookie.name == name.encode()), b"")
