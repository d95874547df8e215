"""Headers by meaning, and cookies one by one."""

import re
from collections.abc import Set
from functools import partial

from neo.comparators.core.collector import Around, Notes, Place
from neo.comparators.core.truncate import clipped
from neo.comparators.form import Fields, compare_fields, compare_value, grouped, without_ids
from neo.comparators.http.header_values import meaning, read_set_cookie
from neo.comparators.noise.rules import OWN_HOST, SESSION, TIMING, is_broken_secret
from neo.difference import ABSENT, Kind
from neo.http.cookies import cookie_pairs
from neo.record import Headers

FRAMING = frozenset(
    """connection content-encoding content-length expect keep-alive proxy-connection te trailer
    transfer-encoding""".split()  # noqa: SIM905
)
FROM_THE_BODY = frozenset({"etag", "last-modified", "content-md5", "digest", "content-digest", "repr-digest"})
_CACHE_STATE = frozenset({"age", "x-cache", "x-cache-hits", "x-cache-status", "cf-cache-status", "cache-status"})
_VARYING = {
    "date": "the Date header",
    **dict.fromkeys(("server-timing", "x-timer"), TIMING),
    **dict.fromkeys(("x-served-by", "x-backend-server", "x-host", "x-hostname", "x-instance-id", "via"), OWN_HOST),
    **dict.fromkeys(("x-ratelimit-remaining", "ratelimit-remaining", "x-ratelimit-used"), "a rate limit's counter"),
}
_SESSION_COOKIE = re.compile(r"(?i)sess|(?:^|[._-])sid$|^awsalb|^__cf")
_MAX_LINES = 40


def compare_headers(base: Headers, new: Headers, notes: Notes, ignored_changes: Set[str] = frozenset()) -> None:
    """`ignored_changes` are the headers whose value may differ for a reason that is reported elsewhere."""
    notes.comparator = "header"
    base_lines, new_lines = _by_name(base), _by_name(new)
    for name in base_lines | new_lines:
        one, other = base_lines.get(name), new_lines.get(name)
        if one == other or name in FRAMING or (one and other and name in ignored_changes):
            continue
        around = partial(_excerpts, base, new, name)
        if name == "set-cookie":
            _compare_set_cookies(one or [], other or [], notes, around)
        elif name == "cookie":
            compare_fields(_cookies(one or []), _cookies(other or []), notes, "cookie", around)
        else:
            _compare_header(name, one, other, notes, around)


def _compare_header(name: str, base: list[str] | None, new: list[str] | None, notes: Notes, around: Around) -> None:
    one, other = meaning(name, base) if base else None, meaning(name, new) if new else None
    place = Place(name, name=name)
    if one == other:
        return
    if name in _CACHE_STATE:
        types = ("string" if base else ABSENT, "string" if new else ABSENT)
        kind: Kind = "changed" if base and new else "removed" if base else "added"
        notes.add(kind, place, one, other, types, around, "the state of a cache")
    elif one and other and name in _VARYING:
        notes.changed(place, one, other, around, noise=_VARYING[name])
    else:
        compare_value(place, one, other, notes, around)


def _compare_set_cookies(base: list[str], new: list[str], notes: Notes, around: Around) -> None:
    base_cookies, new_cookies = _set_cookies(base), _set_cookies(new)
    for key in base_cookies | new_cookies:
        name = key[0]
        place = Place(f"set-cookie:{without_ids(name)}", f"set-cookie:{name}", name)
        one, other = base_cookies.get(key), new_cookies.get(key)
        if one is None or other is None:
            notes.text(place, one, other, around)
            continue
        (_, base_value, base_attributes), (_, new_value, new_attributes) = map(read_set_cookie, (one, other))
        is_fresh = _SESSION_COOKIE.search(name) and min(len(base_value), len(new_value)) >= 12
        noise = SESSION if is_fresh and not is_broken_secret(base_value, new_value) else None
        notes.text(place, base_value, new_value, around, noise)
        for attribute in base_attributes | new_attributes:
            below = Place(f"{place.path}@{attribute}", f"{place.location}@{attribute}", attribute)
            first, second = base_attributes.get(attribute), new_attributes.get(attribute)
            notes.text(below, attribute if first == "" else first, attribute if second == "" else second, around)


def _set_cookies(lines: list[str]) -> dict[tuple[str, int], str]:
    """One name can be set for several domains and paths."""
    by_name = grouped((read_set_cookie(line)[0], line) for line in lines)
    return {
        (name, number): line for name, same in by_name.items() for number, line in enumerate(sorted(same, key=_scope))
    }


def _scope(line: str) -> tuple[str, str]:
    attributes = read_set_cookie(line)[2]
    return attributes.get("domain", ""), attributes.get("path", "")


def _cookies(lines: list[str]) -> Fields:
    return grouped((name, value) for line in lines for name, value in cookie_pairs(line) if name)


def _by_name(headers: Headers) -> Fields:
    return grouped((name.lower(), value.strip()) for name, value in headers)


def _excerpts(base: Headers, new: Headers, name: str) -> tuple[str, str]:
    return header_lines(base, name), header_lines(new, name)


def header_lines(headers: Headers, wanted: str = "") -> str:
    lines = [(name.lower(), value) for name, value in headers if name.lower() not in FRAMING]
    kept = sorted(lines, key=lambda line: line[0] != wanted)[:_MAX_LINES]
    return "\n".join(clipped(f"{name}: {value}", 1000 if name == wanted else 120) for name, value in sorted(kept))
