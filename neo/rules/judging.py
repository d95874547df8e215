"""`[[accept]]`, `[criteria]` and `[routes]`: how differences become a verdict."""

from datetime import date

from neo.rules.table import Table


class AcceptRule(Table, frozen=True):
    reason: str
    fingerprint: str | None = None
    route: str | tuple[str, ...] | None = None
    path: str | None = None
    expires: date | None = None


class Criteria(Table, frozen=True):
    min_pairs: int = 1


class RouteRules(Table, frozen=True):
    declared: tuple[str, ...] = ()
