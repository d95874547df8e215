"""Names the route of a request, such as `GET /items/{id}`.

First, each path segment that looks like a value becomes a placeholder (`route_template`). Then a position at which many
different names occur is widened to `{slug}` (`Routes`).
"""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, Self
from urllib.parse import parse_qsl, unquote

from neo.graphql.names import operation_names
from neo.http.urls import split_url
from neo.mask_token import tokens_to_placeholders
from neo.record import Request
from neo.rules.judging import OTHER_ROUTE

ID = "{id}"
SLUG = "{slug}"
REST = "*"

_MAX_SEGMENTS = 12
_MAX_NAME_LENGTH = 64
_MAX_QUERY_KEYS = 30
_MAX_OPERATIONS = 3
_EXTENSION = re.compile(r"\.[a-z][a-z0-9]{0,4}$")
_PREFIX = re.compile(r"api|rest|internal|public|-|v\d{1,3}(?:\.\d{1,2})?(?:alpha\d?|beta\d?)?")
_PLACEHOLDER = re.compile(r"\{[^{}/]*\}")

# A position in a path is variable once this many different names occur at it.
_MIN_SLUGS_IN_COLLECTION = 4
_MIN_WORDS_IN_COLLECTION = 12
_MIN_NAMES_ANYWHERE = 50
_SECTIONS = ("settings", "status", "docs", "admin", "account")
"""Below these there are usually many pages, not many items."""


def target_of(request: Request) -> str:
    return split_url(request.url).target


def query_keys(request: Request) -> list[str]:
    """Returns the query keys as a use case lists them: sorted and without duplicates."""
    query = parse_qsl(split_url(request.url).query[:4000], keep_blank_values=True)
    return sorted({tokens_to_placeholders(key)[:_MAX_NAME_LENGTH] for key, _ in query})[:_MAX_QUERY_KEYS]


class RoutePattern(NamedTuple):
    """A route as it is written in a rule or a finding. An empty method or operation matches any."""

    method: str
    segments: tuple[str, ...]
    operation: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        method, _, rest = text.strip().partition("/")
        path, _, operation = rest.partition("#")
        return cls(method.strip().upper().strip(REST), tuple(path.split("/")), operation)

    def __str__(self) -> str:
        return f"{self.method} /{'/'.join(self.segments)}" + (f"#{self.operation}" if self.operation else "")

    def matches(self, route: "str | RoutePattern") -> bool:
        other = RoutePattern.parse(route) if isinstance(route, str) else route
        if self.method not in ("", other.method) or self.operation not in ("", other.operation):
            return False
        if self.segments[-1] == REST:
            fits = len(other.segments) >= len(self.segments)
        else:
            fits = len(other.segments) == len(self.segments)
        return fits and all(map(_segment_matches, self.segments, other.segments))


def concrete_route(request: Request) -> RoutePattern:
    """Returns the request's method, path and GraphQL operation, without placeholders."""
    _, path, query = split_url(request.url)
    method = re.sub("[^A-Z_-]", "", request.method[:20].upper()) or "OTHER"
    operations = operation_names(path, query, request.body or "")
    names = {tokens_to_placeholders(name)[:_MAX_NAME_LENGTH] for name in operations}
    return RoutePattern(method, tuple(path.removeprefix("/").split("/")), "+".join(sorted(names)[:_MAX_OPERATIONS]))


def route_template(route: RoutePattern) -> RoutePattern:
    """Replaces each segment that looks like a value with a placeholder."""
    segments = [_segment_shape(segment[: 2 * _MAX_NAME_LENGTH]) for segment in route.segments[:_MAX_SEGMENTS]]
    if len(route.segments) > _MAX_SEGMENTS:
        segments[-1] = REST
    return route._replace(segments=tuple(segments))


def resource_of(route: RoutePattern) -> str:
    """Returns the path up to its first name, as in `/api/v1/prices`. It needs no inference, so all runs agree."""
    segments = route_template(route).segments
    end = next((at for at, segment in enumerate(segments) if not _PREFIX.fullmatch(segment)), len(segments))
    return "/" + "/".join(segments[: end + 1]) + (f"#{route.operation}" if route.operation else "")


def same_endpoint(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Two paths are different endpoints if they differ in a plain word. Any other segment may be a changed value."""
    return len(one) == len(other) and not any(
        a != b and a.isalpha() and b.isalpha() and a.lower() != b.lower() for a, b in zip(one, other, strict=True)
    )


class Routes:
    """Names the route of a request, from the declared routes and the positions that vary in `counts`."""

    def __init__(self, declared: Sequence[str], counts: Mapping[tuple[str, str], int]) -> None:
        # The most specific declaration wins, so `/items/search` comes before `/items/{name}`.
        self._declared = sorted(map(RoutePattern.parse, declared), key=_specificity_order)
        self._fixed_names: dict[tuple[str, ...], frozenset[str]] = {}
        paths: defaultdict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
        for (pool, route), count in counts.items():
            if self._is_inferred(route):
                paths[pool][RoutePattern.parse(route).segments] += count
        for pool, pool_paths in paths.items():
            self._learn_variable_positions((pool,), pool_paths)
        self.known = frozenset((pool, self.widen(pool, route)) for pool, route in counts)

    def name_of(self, pool: str, route: RoutePattern) -> str:
        for pattern in self._declared:
            if pattern.matches(route):
                return str(route._replace(segments=pattern.segments))
        return self._widen(pool, route_template(route))

    def widen(self, pool: str, route: str) -> str:
        return self._widen(pool, RoutePattern.parse(route)) if self._is_inferred(route) else route

    def _is_inferred(self, route: str) -> bool:
        parsed = RoutePattern.parse(route)
        return route != OTHER_ROUTE and not any(
            pattern.segments == parsed.segments and pattern.matches(parsed) for pattern in self._declared
        )

    def _widen(self, pool: str, route: RoutePattern) -> str:
        position: tuple[str, ...] = (pool,)
        for segment in route.segments:
            position += (self._widen_segment(position, segment),)
        return str(route._replace(segments=position[1:]))

    def _widen_segment(self, position: tuple[str, ...], segment: str) -> str:
        fixed = self._fixed_names.get(position)
        if fixed is None:
            return segment
        name, extension = _split_extension(segment)
        return segment if name in fixed or not _is_name(name) else SLUG + extension

    def _learn_variable_positions(self, position: tuple[str, ...], paths: Counter[tuple[str, ...]]) -> None:
        names: Counter[str] = Counter()
        for path, count in paths.items():
            names[_split_extension(path[0])[0]] += count
        if (fixed := _fixed_names(position[1:], names)) is not None:
            self._fixed_names[position] = fixed
        below: defaultdict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
        for path, count in paths.items():
            if len(path) > 1:
                below[self._widen_segment(position, path[0])][path[1:]] += count
        for segment, rest in below.items():
            self._learn_variable_positions((*position, segment), rest)


def _fixed_names(above: tuple[str, ...], counts: Counter[str]) -> frozenset[str] | None:
    """Returns None if the position is not variable, and otherwise the names that do not become `{slug}` there."""
    names = {name: count for name, count in counts.items() if _is_name(name)}
    if not names:
        return None
    median_count = statistics.median(names.values())
    parent = above[-1] if above else ""
    in_collection = bool(parent) and _is_name(parent) and parent not in _SECTIONS
    words = [name for name in names if name.isalpha()]
    # A large API has many names too, but few of them are requested only once or twice.
    many = len(names) >= _MIN_NAMES_ANYWHERE and (median_count <= 2 or len(names) >= 4 * _MIN_NAMES_ANYWHERE)
    if many or (in_collection and len(words) >= _MIN_WORDS_IN_COLLECTION):
        min_fixed_count = max(10 * median_count, 0.01 * counts.total())
        return frozenset(name for name, count in names.items() if count >= min_fixed_count)
    if in_collection and len(names) - len(words) + (SLUG in counts) >= _MIN_SLUGS_IN_COLLECTION:
        return frozenset(words)
    return None


def _is_name(segment: str) -> bool:
    return segment not in ("", REST) and "{" not in segment and not _PREFIX.fullmatch(segment)


def _split_extension(segment: str) -> tuple[str, str]:
    found = _EXTENSION.search(segment)
    return (segment[: found.start()], found[0]) if found and found.start() else (segment, "")


@lru_cache(maxsize=8192)
def _segment_shape(segment: str) -> str:
    if (with_placeholders := tokens_to_placeholders(segment)) != segment:
        return with_placeholders
    name, extension = _split_extension(segment)
    if _PREFIX.fullmatch(name):
        return segment
    parts = re.split(r"[-_+]|%20", name)
    words = sum(part.isalpha() and not re.fullmatch("[a-fA-F]{4,}", part) for part in parts)
    digits = sum(map(str.isdigit, re.sub("%[0-9A-Fa-f]{2}", "", name)))
    if words >= 4 or (words >= 2 and digits >= 2):
        return SLUG + extension
    is_number = digits > 0 and not any(map(str.isalpha, name))
    is_long_token = len(name) > _MAX_NAME_LENGTH or (digits > 0 and len(name) >= 20)
    if is_number or is_long_token or digits >= 3:
        return ID + extension
    return segment


def _segment_matches(pattern: str, segment: str) -> bool:
    if pattern in (segment, REST, unquote(segment)):
        return True
    found = _PLACEHOLDER.search(pattern)
    if found is None:
        return False
    before, after = pattern[: found.start()], _PLACEHOLDER.split(pattern)[-1]
    if len(segment) <= len(before) + len(after) or not (segment.startswith(before) and segment.endswith(after)):
        return False
    # `{id}` matches no plain word, so that a rule for `/items/{id}` does not apply to `/items/search`.
    return found[0] != ID or not segment[len(before) : len(segment) - len(after)].isalpha()


def _specificity_order(pattern: RoutePattern) -> tuple[bool, list[tuple[bool, int]]]:
    return pattern.segments[-1] == REST, [
        ("{" in segment or segment == REST, -len(_PLACEHOLDER.sub("", segment))) for segment in pattern.segments
    ]
