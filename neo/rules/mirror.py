"""The `[mirror]` table, which says which requests are copied, and how."""

import math
import re

from neo.rules.rewrite import Rewrite
from neo.rules.table import Table
from neo.text.quantities import parse_duration

_HTTP_TOKEN = re.compile(r"[!#$%&'*+\-.^_`|~0-9A-Za-z]+")
_OPERATION_KINDS = ("query", "mutation", "subscription")
_FRAMING_HEADERS = ("content-length", "transfer-encoding")


class Filter(Table, frozen=True):
    """Matches a request that meets all of its conditions. In a value, `*` matches any text."""

    path: tuple[str, ...] = ()
    method: tuple[str, ...] = ()
    query: dict[str, str | int | bool] = {}  # noqa: RUF012  # msgspec copies a mutable default.
    header: dict[str, str | int | bool] = {}  # noqa: RUF012
    body: tuple[str, ...] = ()
    fields: dict[str, str | int | bool] = {}  # noqa: RUF012
    """The members of a JSON body, or the fields of a form."""
    graphql: tuple[str, ...] = ()
    """The kinds of GraphQL operation."""
    operation: tuple[str, ...] = ()
    """The names of GraphQL operations."""

    def __post_init__(self) -> None:
        if not (self.path or self.method or self.query or self.header or self.reads_body):
            raise ValueError("the rule has no condition: give path, method, query, header, body, fields or graphql")
        for kind in self.operation_kinds:
            if kind not in _OPERATION_KINDS:
                raise ValueError(f'graphql is "{kind}": give "query", "mutation" or "subscription"')
        if (self.graphql or self.operation) and not self.path:
            raise ValueError('a rule for GraphQL needs the path of its endpoint, such as path = "/graphql"')
        for path in self.path:
            if not path.startswith(("/", "*")) or "?" in path:
                raise ValueError(f'the path "{path}" can never match: start it with / or *, and use query for a query')
        for name in (*self.header, *self.method):
            _check_name(name)

    @property
    def operation_kinds(self) -> list[str]:
        return [kind.strip().lower() for kind in self.graphql]

    @property
    def is_for_queries(self) -> bool:
        return set(self.operation_kinds) == {"query"}

    @property
    def reads_body(self) -> bool:
        return bool(self.body or self.fields or self.graphql or self.operation)


class MirrorRules(Table, frozen=True):
    include: tuple[Filter, ...] = ()
    exclude: tuple[Filter, ...] = ()
    sticky: str | None = None
    max_per_second: float | None = None
    max_in_flight: int = 256
    timeout: str | float = "10s"
    host: str | None = None
    set_headers: dict[str, str | int | bool] = {}  # noqa: RUF012
    drop_headers: tuple[str, ...] = ()
    rewrite: tuple[Rewrite, ...] = ()
    build_header: str | None = None
    capture_limit_mb: float = 4
    spool_limit_mb: float = 1024

    def __post_init__(self) -> None:
        if self.sticky is not None:
            kind, name = self.sticky_source
            if kind not in ("cookie", "header") or not _HTTP_TOKEN.fullmatch(name):
                raise ValueError(f'sticky is "{self.sticky}": give "cookie:NAME" or "header:NAME"')
        for key, number, maximum in (
            ("max_per_second", self.max_per_second, math.inf),
            ("max_in_flight", self.max_in_flight, 10_000),
            ("timeout", self.timeout_seconds, 600),
            ("capture_limit_mb", self.capture_limit_mb, 16),
            ("spool_limit_mb", self.spool_limit_mb, 1e9),
        ):
            if number is not None and not 0 < number <= maximum:
                upper_limit = f" and at most {maximum:,.0f}" if maximum < math.inf else ""
                raise ValueError(f"{key} is {number:g}: give a number above 0{upper_limit}")
        for name in (*self.set_headers, *self.drop_headers):
            _check_name(name)
            if name.strip().lower() in _FRAMING_HEADERS:
                raise ValueError(f"{name} says where the body ends, so it cannot be set or dropped")
        if self.build_header is not None:
            _check_name(self.build_header)
        for name, value in {**self.set_headers, "host": self.host or ""}.items():
            if not str(value).isprintable():
                raise ValueError(f"the value for {name} contains a line break or another control character")

    @property
    def sticky_source(self) -> tuple[str, str]:
        """The two parts of `sticky`: `cookie` or `header`, and the name."""
        kind, _, name = (self.sticky or "").partition(":")
        return kind.strip().lower(), name.strip()

    @property
    def timeout_seconds(self) -> float:
        try:
            return parse_duration(self.timeout) if isinstance(self.timeout, str) else self.timeout
        except ValueError as error:
            raise ValueError(f'timeout is "{self.timeout}": {error}') from None


def _check_name(name: str) -> None:
    if not _HTTP_TOKEN.fullmatch(name.strip()):
        raise ValueError(f'"{name}" is not a valid header name or method')
