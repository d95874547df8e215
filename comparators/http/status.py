"""Compares the outcomes of two exchanges: status codes or failures. Some outcomes leave nothing to compare."""

import re
from http import HTTPStatus

from neo.comparators.core.collector import DifferenceCollector
from neo.comparators.core.named_place import place_at
from neo.comparators.core.truncate import truncate
from neo.comparators.http.header import header_lines
from neo.comparators.noise.assets import is_hashed_asset
from neo.http.urls import split_url
from neo.place import Step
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
_CONDITIONAL_HEADERS = ("if-none-match", "if-modified-since")
_PARTIAL_REPLIES = {"206", "304"}
_WITHOUT_CONTENT = {"204", "205"}
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


def outcome_of(record: Record) -> str:
    """Return the status code, or the kind of failure."""
    if record.response is not None and record.failure is None:
        return CUT_SHORT if record.response.cut else str(record.response.status)
    error = (record.error or "").lower()
    return record.failure or next((kind for kind, words in _FAILURE_WORDS.items() if re.search(words, error)), "other")


def uncompared_cause(base: Record, new: Record) -> str | None:
    base_outcome, new_outcome = outcome_of(base), outcome_of(new)
    if "client_left" in (base_outcome, new_outcome):
        return "the client left before the reply was complete"
    if base_outcome == CUT_SHORT:
        return "N's reply was cut short"
    if new_outcome == "timeout" and (
        base_outcome == "timeout" or 0 < (new.duration_ms or 0) <= (base.duration_ms or 0)
    ):
        return "N also outlasted the deadline"
    if base_outcome == new_outcome:
        return None if base_outcome.isdigit() else "neither N nor N+1 gave a whole reply"
    if _is_cached_on_one_side(base, new):
        return "a conditional request got 304 on one side"
    return "a content-hashed asset got 404 on N+1" if _is_renamed_asset(base, new) else None


def is_harmless_gap(base: Record, new: Record, control: Record | None) -> bool:
    """Return whether a sound N+1 is expected to leave this pair uncompared.

    Each host may have its own validators, and each build its own assets. But a 304 from N+1 alone may be stale.
    """
    if _is_cached_on_one_side(base, new):
        return any(outcome_of(record) == "304" for record in (base, control) if record)
    return _is_renamed_asset(base, new)


def _is_cached_on_one_side(base: Record, new: Record) -> bool:
    return {outcome_of(base), outcome_of(new)} in ({"200", "304"}, {"206", "304"}) and any(
        record.request.header(name) for record in (base, new) for name in _CONDITIONAL_HEADERS
    )


def _is_renamed_asset(base: Record, new: Record) -> bool:
    return (
        outcome_of(new) == "404"
        and outcome_of(base) in ("200", "206", "304")
        and is_hashed_asset(split_url(base.request.url).path)
    )


def compare_status(base: Record, new: Record, collector: DifferenceCollector) -> bool:
    """Report a changed outcome. Return whether the rest of the two responses should be compared."""
    outcomes = outcome_of(base), outcome_of(new)
    if outcomes[0] == outcomes[1]:
        return True
    collector.comparator = "status"
    values = _reported_value(base), _reported_value(new)
    collector.add(
        "changed", place_at(Step("status")), *values, outcomes, lambda: (_excerpt(base, new), _excerpt(new, base))
    )
    return _are_alike(*outcomes)


def _are_alike(base: str, new: str) -> bool:
    """Two statuses of one class answer the same question, unless the status itself explains another body."""
    same_class = base.isdigit() and base[0] == new[0]
    return same_class and _PARTIAL_REPLIES.isdisjoint((base, new)) and new not in _WITHOUT_CONTENT


def has_content(record: Record) -> bool:
    """Return whether the reply is a success with a body. An error page or a redirect's note is no content."""
    response = record.response
    return bool(
        response and outcome_of(record).startswith("2") and (response.body or response.body_base64 or response.withheld)
    )


def _reported_value(record: Record) -> int | str:
    return int(outcome) if (outcome := outcome_of(record)).isdigit() else record.error or outcome


def _excerpt(record: Record, other: Record) -> str:
    response = record.response
    if response is None:
        return record.error or outcome_of(record)
    headers = [(name, value) for name, value in response.headers if name.lower() in ("location", "content-type")]
    lines = [f"{response.status} {_PHRASES.get(response.status, '')}".strip(), header_lines(headers)]
    # An error page may repeat in clear what the other side masked by its name.
    if response.body and not (other.response and "neo_" in (other.response.body or "")):
        lines += ["", _first_visible_lines(response.body)]
    return "\n".join(lines).strip()


def _first_visible_lines(body: str) -> str:
    if body.lstrip().startswith("<"):
        from bs4 import BeautifulSoup

        parser = "xml" if body.lstrip().startswith("<?xml") else "lxml"
        body = BeautifulSoup(truncate(body, 20_000).encode(), parser, from_encoding="utf-8").get_text("\n", strip=True)
    return "\n".join(truncate(body, 600).splitlines()[:10])
