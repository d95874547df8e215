"""The noise rules for headers and cookies. Each needs a name, and values that look like what the name stands for."""

import re

from neo.comparators.noise.random_words import is_id
from neo.comparators.noise.rules import CACHE_STATE, RATE_LIMIT, SERVER_NAME, SESSION, TIMING
from neo.mask_token import TOKEN

_DATE = re.compile(r"[A-Z][a-z]{2,8}, .{10,30} (?:GMT|UTC|[+-]\d{4})")
_COUNT = re.compile(r"\d+(?:, \d+)*")
_CACHE_RESULT = re.compile(
    r"(?i).*(?:hit|miss|stale|expired|pass|dynamic|updating|revalidated|refresh|fwd=|nocache|uncacheable).*"
)
_SERVERS = re.compile(r"(?!(?i:undefined|null|none|nil|unknown)$)[\w .,:/()-]+")
_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:e-\d+)?")
_RULES = {
    "date": ("the Date header", _DATE),
    **dict.fromkeys(("age", "x-cache-hits"), (CACHE_STATE, _COUNT)),
    **dict.fromkeys(("x-cache", "x-cache-status", "cf-cache-status", "cache-status"), (CACHE_STATE, _CACHE_RESULT)),
    **dict.fromkeys(
        ("x-served-by", "x-backend-server", "x-host", "x-hostname", "x-instance-id", "via"), (SERVER_NAME, _SERVERS)
    ),
    **dict.fromkeys(("x-ratelimit-remaining", "ratelimit-remaining", "x-ratelimit-used"), (RATE_LIMIT, _COUNT)),
}
_MAX_VALUE_CHARS = 1_000
_SESSION_COOKIE = re.compile(r"(?i)sess|(?:^|[._-])sid$|^awsalb|^__cf")
_MIN_SESSION_CHARS = 12


def header_noise(name: str, base: str | None, new: str | None) -> str | None:
    """Return why a header's change is noise. Only the state of a cache may be absent on one side."""
    if name in ("server-timing", "x-timer"):
        return TIMING if base and new and _NUMBER.sub("0", base) == _NUMBER.sub("0", new) else None
    if name not in _RULES:
        return None
    reason, shape = _RULES[name]
    values = [value for value in (base, new) if value is not None]
    fits = all(len(value) <= _MAX_VALUE_CHARS and shape.fullmatch(value) for value in values)
    return reason if fits and (len(values) == 2 or reason == CACHE_STATE) else None


def cookie_noise(name: str, base: str, new: str) -> str | None:
    return SESSION if _SESSION_COOKIE.search(name) and _is_session_id(base) and _is_session_id(new) else None


def _is_session_id(value: str) -> bool:
    if token := TOKEN.fullmatch(value):
        return token["kind"] in ("session", "csrf", "cookie")
    return len(value) >= _MIN_SESSION_CHARS and is_id(value.strip('"'))
