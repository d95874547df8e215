"""The percentage of requests that is mirrored, and the cap on copies a second. Both functions are pure."""

import hashlib

from neo.http.cookies import find_cookies
from neo.http.heads import RawHeaders, values
from neo.rules.mirror import MirrorRules


def is_sampled(headers: RawHeaders, percentage: float, rules: MirrorRules, random: float) -> bool:
    """`random` is a number from 0 up to 1.

    With a `sticky` rule, a hash of the visitor's cookie or header takes its place. All hosts then choose the same
    visitors, and a higher percentage keeps everyone who was chosen at a lower one.
    """
    if rules.sticky and (visitor := _visitor(headers, *rules.sticky_source)):
        random = int.from_bytes(hashlib.blake2b(visitor, digest_size=6).digest()) / 2**48
    return random * 100 < percentage


def next_rate_state(state: float, now: float, per_second: float) -> float | None:
    """Return the rate cap's state after one more copy, or None if that copy would exceed the cap.

    This is a leaky bucket that allows a burst of one second. The state is the time at which it will be empty.
    """
    interval = 1 / per_second
    burst = max(1.0, interval)
    if state - now > burst + 1:  # The cap was raised since the last copy.
        state = now
    state = max(state, now) + interval
    return state if state - now <= burst + 1e-6 else None


def _visitor(headers: RawHeaders, kind: str, name: str) -> bytes:
    if kind == "header":
        return b",".join(values(headers, name.lower().encode()))
    cookies = (cookie for header in values(headers, b"cookie") for cookie in find_cookies(header))
    return next((cookie.value for cookie in cookies if cookie.name == name.encode()), b"")
