"""The `[mirror]` table, which says which requests are copied, and how."""

import math
import re

from neo.rules.table import Table
from neo.text.quantities import parse_duration

_HTTP_TOKEN = re.compile(r"[!#$%&'*+\-.^_`|~0-9A-Za-z]+")
_FRAMING_HEADERS = ("content-length", "transfer-encoding")


class Filter(Table, frozen=True):
    """Matches a request that meets all of its conditions. In a value, `*` matches any text."""

    path: tuple[str, ...] = ()
    method: tuple[str, ...] = ()
    query: dict[str, str | int | bool] = {}  # noqa: RUF012  # msgspec copies a mutable default.
    header: dict[str, str | int | bool] = {}  # noqa: RUF012

    def __post_init__(self) -> None:
        if not (self.path or self.method or self.query or self.header):
            raise ValueError("the rule has no condition: give path, method, query or header")
        for path in self.path:
            if not path.startswith(("/", "*")) or "?" in path:
                raise ValueError(f'the path "{path}" can never match: start it with / or *, and use query for a query')
        for name in (*self.header, *self.method):
            _check_name(name)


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


def toml_value_text(value: str | int | bool) -> str:
    """Return a TOML value as the text that the user typed, whether or not it was quoted."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def _check_name(name: str) -> None:
    if not _HTTP_TOKEN.fullmatch(name.strip()):
        raise ValueError(f'"{name}" is not a valid header name or method')
