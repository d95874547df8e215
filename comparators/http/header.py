"""Compares headers by their meaning, and cookies one by one."""

from collections.abc import Set
from functools import partial

from neo.comparators.core.collector import DifferenceCollector, MakeExcerpts
from neo.comparators.core.named_place import place_at
from neo.comparators.core.truncate import truncate
from neo.comparators.form import Fields, compare_fields, compare_value, field_place, group_by_name
from neo.comparators.http.header_values import normalise_header, read_set_cookie
from neo.comparators.noise.headers import cookie_noise, header_noise
from neo.difference import ABSENT
from neo.http.cookies import cookie_pairs
from neo.place import Step
from neo.record import Headers

FRAMING_HEADERS = frozenset(
    """connection content-encoding content-length expect keep-alive proxy-connection te trailer
    transfer-encoding""".split()  # noqa: SIM905
)
BODY_DERIVED_HEADERS = frozenset({"etag", "last-modified", "content-md5", "digest", "content-digest", "repr-digest"})
_MAX_LINES = 40
_FLAGS_OF_A_LIVE_COOKIE = ("httponly", "secure", "samesite")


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
    noise = header_noise(name, one, other)
    if noise is None:
        compare_value(place, one, other, collector, excerpts)
    elif one and other:
        collector.changed(place, one, other, excerpts, noise=collector.known_reason(one, other) or noise)
    else:
        types = ("string" if one else ABSENT, "string" if other else ABSENT)
        collector.add("removed" if one else "added", place, one, other, types, excerpts, noise)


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
        collector.compare_strings(place, base_value, new_value, excerpts, cookie_noise(name, base_value, new_value))
        is_deleted = _is_deletion(new_attributes) and not name.startswith("__")  # `__Host-` demands its flags.
        for attribute in base_attributes | new_attributes:
            if is_deleted and attribute in _FLAGS_OF_A_LIVE_COOKIE:
                continue
            attribute_place = place.child(Step("cookie_attribute", attribute), name=attribute)
            first, second = base_attributes.get(attribute), new_attributes.get(attribute)
            collector.compare_strings(
                attribute_place, attribute if first == "" else first, attribute if second == "" else second, excerpts
            )


def _is_deletion(attributes: dict[str, str]) -> bool:
    if "max-age" in attributes:
        return attributes["max-age"] == "0" or attributes["max-age"].startswith("-")
    return "1970" in attributes.get("expires", "")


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
