"""What one pair of the `requests` mode says about whether that mode suits the application.

Its copies go out at the same moment as the original, and with the original's credentials. So they can race production
for what the builds share, and they are signed out where the builds share no sessions.
"""

import re
from collections.abc import Iterator
from enum import StrEnum, auto
from urllib.parse import unquote

from neo.batch.pairing.call_tree import outcome_of
from neo.batch.pairing.compare_id import Pair
from neo.batch.pairing.control_outcome import ControlOutcome
from neo.batch.pairing.turned_away import REDIRECTS
from neo.http.urls import split_url
from neo.record import Record

_REFUSALS = (401, 403, 407, 419, 440)
_LOGIN = re.compile(r"(?i)(?<![a-z])(?:log[_-]?[io]n|sign[_-]?in|sso|o?auth(?:2|orize|enticate)?|sessions?)(?![a-z])")
_TOKEN_HEADER = re.compile(r"(?i)authorization$|api-?key|(?:auth|access|session)-?(?:token|id)")


class Sign(StrEnum):
    FAILED_ALONE = auto()
    """N answered with a 5xx, and no other side did."""
    PROTECTED = auto()
    """N turned a GET away, so the route needs a sign-in."""
    ADMITTED = auto()
    """The request has credentials, and neither build turned it away."""
    ADMITTED_BY_TOKEN = auto()
    """These are in a header. Unlike cookies, clients send those mostly where they are needed."""
    TURNED_AWAY = auto()
    """The request has credentials, and only N+1 turned it away."""


def signs_of(pair: Pair, control: Record | None) -> Iterator[Sign]:
    """`pair` is that of the entry. A change that a rule accepts is no sign."""
    base, new = pair.base.record, pair.new.record
    is_live_request = base.target and not (base.visit or base.sandbox)
    if not (is_live_request and base.response and new.response):
        return
    if any(one.outcome is ControlOutcome.ACCEPTED and is_outcome(one.difference.path) for one in pair.checked):
        return
    if _is_5xx(base):
        if not (_is_5xx(new) or (control and _is_5xx(control))):
            yield Sign.FAILED_ALONE
    elif _turns_away(base):
        if base.request.method == "GET":  # A sign-in with a wrong password is turned away too.
            yield Sign.PROTECTED
    elif has_credentials(base) and _turns_away(new):
        yield Sign.TURNED_AWAY
    elif has_credentials(base) and outcome_of(base) == outcome_of(new):
        yield Sign.ADMITTED
        if _has_token(base):
            yield Sign.ADMITTED_BY_TOKEN


def is_outcome(path: str) -> bool:
    """Whether a difference with this path can show that a request was turned away."""
    return path in ("status", "location")


def has_credentials(record: Record) -> bool:
    return bool(record.request.header("cookie")) or _has_token(record)


def _has_token(record: Record) -> bool:
    return any(_TOKEN_HEADER.search(name) for name, _ in record.request.headers)


def _is_5xx(record: Record) -> bool:
    return outcome_of(record).startswith("5")


def _turns_away(record: Record) -> bool:
    """A login page in another language is known by the way back that its query holds."""
    assert record.response
    if record.response.status not in REDIRECTS:
        return record.response.status in _REFUSALS
    address, path = split_url(record.response.header("location") or ""), split_url(record.request.url).path
    return bool(_LOGIN.search(address.origin + address.path)) or (path != "/" and path in unquote(address.query))
