"""Compares headers by their meaning, and cookies one by one."""

import re
from collections.abc import Set
from functools import partial

from neo.comparators.core.collector import DifferenceCollector, MakeExcerpts
from neo.comparators.core.named_place import place_at
from neo.comparators.core.truncate import truncate
from neo.comparators.form import Fields, compare_fields, compare_value, field_place, group_by_name
from neo.comparators.http.header_values import normalise_header, read_set_cookie
from neo.comparators.noise.rules import OWN_HOST, SESSION, TIMING, is_placeholder_on_one_side
from neo.difference import ABSENT, Kind
from neo.http.cookies import cookie_pairs
from neo.place import Step
from neo.record import Headers

FRAMING_HEADERS = frozenset(
    """connection content-encoding content-length expect keep-alive proxy-connection te trailer
    transfer-encoding""".split()  # noqa: SIM905
)
BODY_DERIVED_HEADERS = frozenset({"etag", "last-modified", "content-md5", "digest", "content-digest", "repr-digest"})
_CACHE_STATE_HEADERS = frozenset(
    {"age", "x-cache", "x-cache-hits", "x-cache-status", "cf-cache-status", "cache-status"}
)
_NOISE_BY_HEADER = {
    "date": "the Date header",
    **dict.fromkeys(("server-timing", "x-timer"), TIMING),
    **dict.fromkeys(("x-served-by", "x-backend-server", "x-host", "x-hostname", "x-instance-id", "via"), OWN_HOST),
    **dict.fromkeys(("x-ratelimit-remaining", "ratelimit-remaining", "x-ratelimit-used"), "a rate limit's counter"),
}
_SESSION_COOKIE = re.compile(r"(?i)sess|(?:^|[._-])sid$|^awsalb|^__cf")
_MAX_LINES = 40


def compare_headers(
    base: Headers,
    new: Headers,
    collector: DifferenceCollector,
    ignored_changes: Set[str] = frozenset(),
    comparator: str = "header",
) -> None:
    """`ignored_changes` are the headers whose value may differ for a reason that is reported elsewhere."""
    collector.comparator = comparator
    base_lines, new_lines = _values_by_name(base), _values_by_name(new)
    for name in base_lines | new_lines:
        one, other = base_lines.get(name), new_lines.get(name)
        if one == other or name in FRAMING_HEADERS or (one and other and name in ignored_changes):
            continue
        excerpts = partial(_excerpts, base, new, name)
        if name == "set-cookie":
            _compare_set_cookies(one or [], other or [], collector, excerpts)
        elif name == "cookie":
            compare_fields(_cookies(one or []), _cookies(other or []), collector, Step("header", name), excerpts)
        else:
            _compare_header(name, one, other, collector, excerpts)


def _compare_header(
    name: str, base: list[str] | None, new: list[str] | None, collector: DifferenceCollector, excerpts: MakeExcerpts
) -> None:
    one, other = normalise_header(name, base) if base else None, normalise_header(name, new) if new else None
    place = place_at(Step("header", name), name=name)
    if one == other:
        return
    if name in _CACHE_STATE_HEADERS:
        types = ("string" if base else ABSENT, "string" if new else ABSENT)
        kind: Kind = "changed" if base and new else "removed" if base else "added"
        collector.add(kind, place, one, other, types, excerpts, "the state of a cache")
    elif one and other and name in _NOISE_BY_HEADER:
        collector.changed(place, one, other, excerpts, noise=_NOISE_BY_HEADER[name])
    else:
        compare_value(place, one, other, collector, excerpts)


def _compare_set_cookies(
    base: list[str], new: list[str], collector: DifferenceCollector, excerpts: MakeExcerpts
) -> None:
    base_cookies, new_cookies = _set_cookies(base), _set_cookies(new)
    for key in base_cookies | new_cookies:
        name = key[0]
        place = field_place(Step("header", "set-cookie"), name)
        one, other = base_cookies.get(key), new_cookies.get(key)
        if one is None or other is None:
            collector.compare_strings(place, one, other, excerpts)
            continue
        (_, base_value, base_attributes), (_, new_value, new_attributes) = map(read_set_cookie, (one, other))
        is_session_id = _SESSION_COOKIE.search(name) and min(len(base_value), len(new_value)) >= 12
        noise = SESSION if is_session_id and not is_placeholder_on_one_side(base_value, new_value) else None
        collector.compare_strings(place, base_value, new_value, excerpts, noise)
        for attribute in base_attributes | new_attributes:
            attribute_place = place.child(Step("cookie_attribute", attribute), name=attribute)
            first, second = base_attributes.get(attribute), new_attributes.get(attribute)
            collector.compare_strings(
                attribute_place, attribute if first == "" else first, attribute if second == "" else second, excerpts
            )


def _set_cookies(lines: list[str]) -> dict[tuple[str, int], str]:
    """Index the lines by cookie name and number, because one name can be set for several domains and paths."""
    by_name = group_by_name((read_set_cookie(line)[0], line) for line in lines)
    return {
        (name, number): line for name, same in by_name.items() for number, line in enumerate(sorted(same, key=_scope))
    }


def _scope(line: str) -> tuple[str, str]:
    attributes = read_set_cookie(line)[2]
    return attributes.get("domain", ""), attributes.get("path", "")


def _cookies(lines: list[str]) -> Fields:
    return group_by_name((name, value) for line in lines for name, value in cookie_pairs(line) if name)


def _values_by_name(headers: Headers) -> Fields:
    return group_by_name((name.lower(), value.strip()) for name, value in headers)


def _excerpts(base: Headers, new: Headers, name: str) -> tuple[str, str]:
    return header_lines(base, name), header_lines(new, name)


def header_lines(headers: Headers, wanted: str = "") -> str:
    lines = [(name.lower(), value) for name, value in headers if name.lower() not in FRAMING_HEADERS]
    kept = sorted(lines, key=lambda line: line[0] != wanted)[:_MAX_LINES]
    return "\n".join(truncate(f"{name}: {value}", 1000 if name == wanted else 120) for name, value in sorted(kept))
