"""The `[[accept]]`, `[criteria]` and `[routes]` tables, which decide how differences become a verdict."""

import re
from datetime import date

from neo.edit import parse_edit
from neo.json_path import ROOT, parse_pattern
from neo.rules.table import Table

OTHER_ROUTE = "(other)"
"""This name replaces every further route once the limit on the number of routes is reached."""

_MAX_UNCONFIRMED_DAYS = 3650
_ROUTE = re.compile(r"(?:(?:[A-Za-z_-]+|\*)\s+)?/[^?]*")


class AcceptRule(Table, frozen=True):
    reason: str
    fingerprint: str | None = None
    route: str | tuple[str, ...] | None = None
    path: str | None = None
    pool: str | None = None
    expires: date | None = None
    """The last day, in UTC, on which the rule applies."""
    edits: tuple[str, ...] | None = None
    """Without edits, the rule accepts any value."""

    def __post_init__(self) -> None:
        if self.edits == ():
            raise ValueError("the list of edits is empty: leave `edits` out to accept any value")
        for edit in self.edits or ():
            parse_edit(edit)
        if not self.reason.strip():
            raise ValueError("the reason is empty: say why this difference is fine")
        if self.fingerprint is None and not (self.path or "").strip():
            raise ValueError('give a fingerprint or a path; path = "*" accepts every difference')
        if self.fingerprint is not None and not re.fullmatch("[0-9a-f]{12}", self.bare_fingerprint):
            raise ValueError(f'"{self.fingerprint}" is not a fingerprint: copy its 12 characters from the report')
        if self.path is not None and self.path.strip().startswith(ROOT):
            parse_pattern(self.path)
        if self.route == ():
            raise ValueError("the list of routes is empty: leave `route` out to mean every route")
        for route in self.routes:
            if route != OTHER_ROUTE:
                _check_route(route)

    @property
    def bare_fingerprint(self) -> str:
        """The fingerprint as a delta writes it, or an empty text if the rule has none."""
        return (self.fingerprint or "").strip().lower()

    @property
    def routes(self) -> tuple[str, ...]:
        return (self.route,) if isinstance(self.route, str) else self.route or ()


class Criteria(Table, frozen=True):
    min_pairs: int = 1
    max_missing_percent: float = 5
    """The limit applies to the sum of unpaired, pending, lost and uncompared requests."""
    unconfirmed_days: float = 7
    """How long an earlier issue that too few pairs have cleared keeps the verdict inconclusive."""
    max_slowdown_percent: float | None = None
    min_slowdown_ms: float = 5
    """A smaller slowdown is not an issue, whatever its percentage."""

    def __post_init__(self) -> None:
        if self.min_pairs < 1:
            raise ValueError(f"min_pairs is {self.min_pairs}: give 1 or more, since a run with no pairs cannot pass")
        if not 0 <= self.max_missing_percent <= 100:
            raise ValueError(f"max_missing_percent is {self.max_missing_percent:g}: give a number from 0 to 100")
        if not 0 <= self.unconfirmed_days <= _MAX_UNCONFIRMED_DAYS:
            raise ValueError(
                f"unconfirmed_days is {self.unconfirmed_days:g}: give a number from 0 to {_MAX_UNCONFIRMED_DAYS}"
            )
        for key in ("max_slowdown_percent", "min_slowdown_ms"):
            if (value := getattr(self, key)) is not None and not value >= 0:
                raise ValueError(f"{key} is {value:g}: give 0 or more")

    @property
    def max_latency_ratio(self) -> float | None:
        """`max_slowdown_percent` as a multiple of N's latency."""
        return None if self.max_slowdown_percent is None else 1 + self.max_slowdown_percent / 100


class RouteRules(Table, frozen=True):
    declared: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for route in self.declared:
            _check_route(route)


def _check_route(route: str) -> None:
    if not _ROUTE.fullmatch(route.strip()):
        raise ValueError(f'"{route}" is not a route: write it as "GET /items/{{id}}", with no host and no query')
