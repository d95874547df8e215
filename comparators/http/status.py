"""How an exchange ended. Another ending is one difference, and some endings leave nothing to compare."""

import re
from http import HTTPStatus

from neo.comparators.core.collector import Notes, Place
from neo.comparators.core.truncate import clipped
from neo.comparators.http.header import header_lines
from neo.comparators.noise.rules import is_hashed_asset
from neo.http.urls import split_url
from neo.record import Record

CUT_SHORT = "cut short"
_FAILURE_WORDS = {
    "client_left": "client (?:left|disconnected|closed)",
    "timeout": "timeout|timed out|deadline",
    "refused": "refused",
    "reset": "reset|closed|disconnected",
    "dns": "dns|resolve|not known",
    "tls": "tls|ssl|certificate",
}
_CONDITIONS = ("if-none-match", "if-modified-since")
_WITH_THE_RESOURCE = {"200", "201", "202", "203"}
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


def ending(record: Record) -> str:
    """The status code, or the kind of failure."""
    if record.response is not None and record.failure is None:
        return CUT_SHORT if record.response.cut else str(record.response.status)
    error = (record.error or "").lower()
    return record.failure or next((kind for kind, words in _FAILURE_WORDS.items() if re.search(words, error)), "other")


def uncompared_cause(base: Record, new: Record) -> str | None:
    base_ending, new_ending = ending(base), ending(new)
    if "client_left" in (base_ending, new_ending):
        return "the client left before the reply was complete"
    if base_ending == CUT_SHORT:
        return "N's reply was cut short"
    if new_ending == "timeout" and (base_ending == "timeout" or 0 < (new.duration_ms or 0) <= (base.duration_ms or 0)):
        return "N also outlasted the deadline"
    if base_ending == new_ending:
        return None
    conditional = any(record.request.header(name) for record in (base, new) for name in _CONDITIONS)
    if conditional and {base_ending, new_ending} in ({"200", "304"}, {"206", "304"}):
        return "a conditional request got 304 on one side"
    if (
        new_ending == "404"
        and base_ending in ("200", "206", "304")
        and is_hashed_asset(split_url(base.request.url).path)
    ):
        return "a content-hashed asset got 404 on N+1"
    return None


def compare_status(base: Record, new: Record, notes: Notes) -> bool:
    """Whether the rest of the two responses is worth comparing."""
    endings = ending(base), ending(new)
    if endings[0] == endings[1]:
        return endings[0].isdigit()
    notes.comparator = "status"
    values = _value(base), _value(new)
    notes.add("changed", Place("status"), *values, endings, lambda: (_excerpt(base, new), _excerpt(new, base)))
    return _WITH_THE_RESOURCE.issuperset(endings)


def _value(record: Record) -> int | str:
    return int(own) if (own := ending(record)).isdigit() else record.error or own


def _excerpt(record: Record, other: Record) -> str:
    response = record.response
    if response is None:
        return record.error or ending(record)
    headers = [(name, value) for name, value in response.headers if name.lower() in ("location", "content-type")]
    lines = [f"{response.status} {_PHRASES.get(response.status, '')}".strip(), header_lines(headers)]
    # An error page may repeat in clear what the other side masked by its name.
    if response.body and not (other.response and "neo_" in (other.response.body or "")):
        lines += ["", _opening(response.body)]
    return "\n".join(lines).strip()


def _opening(body: str) -> str:
    """The first lines that a reader would see."""
    if body.lstrip().startswith("<"):
        from bs4 import BeautifulSoup

        parser = "xml" if body.lstrip().startswith("<?xml") else "lxml"
        body = BeautifulSoup(clipped(body, 20_000).encode(), parser, from_encoding="utf-8").get_text("\n", strip=True)
    return "\n".join(clipped(body, 600).splitlines()[:10])
