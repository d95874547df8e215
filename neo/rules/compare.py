"""The `[compare]` rules: how list items are matched, and how close two values must be to count as equal."""

import math
import re
from typing import NamedTuple

from neo.json_path import ROOT, parse_pattern
from neo.place import Place
from neo.rules.table import Table
from neo.text.quantities import parse_duration

_ADDRESS = re.compile(r"(?>(https?)://)?((?>[a-z0-9_.-]+|\[[0-9a-f:.]+\])(?>:\d{1,5})?)/?")
_MAX_SAME_HOSTS = 100


class ListKey(Table, frozen=True):
    """The items of the list at `path` are the same item where these members are equal."""

    path: str
    key: tuple[str, ...]

    def __post_init__(self) -> None:
        parse_pattern(self.path)
        if not self.key:
            raise ValueError('the key is empty: name a member of the items, such as "sku"')


class Tolerance(Table, frozen=True):
    path: str
    absolute: float | None = None
    relative: float | str | None = None
    time: float | str | None = None

    def __post_init__(self) -> None:
        _check_path(self.path)
        if self.absolute is None and self.relative is None and self.time is None:
            raise ValueError(f'the tolerance for "{self.path}" has no size: give absolute, relative or time')
        if not all(math.isfinite(size) and size >= 0 for size in (self.absolute or 0, self.share, self.seconds)):
            raise ValueError(f'the tolerance for "{self.path}" must be a number of 0 or more')
        if self.share >= 1:
            raise ValueError(f'relative is {self.relative}, which lets nearly anything pass: write "1%" or 0.01')

    @property
    def share(self) -> float:
        text = str(self.relative or 0).strip()
        try:
            return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            raise ValueError(f'relative is "{self.relative}": write "1%" or 0.01') from None

    @property
    def seconds(self) -> float:
        return parse_duration(self.time) if isinstance(self.time, str) else self.time or 0


class Origin(NamedTuple):
    scheme: str
    """It is empty if the rule names only the host."""
    host: str


class CompareRules(Table, frozen=True):
    keys: tuple[ListKey, ...] = ()
    unordered: tuple[str, ...] = ()
    tolerances: tuple[Tolerance, ...] = ()
    same_hosts: dict[str, str] = {}  # noqa: RUF012  # msgspec copies a mutable default.
    """Maps each name of N+1 or of a control to the name that N has in its place."""

    def __post_init__(self) -> None:
        for path in self.unordered:
            _check_path(path)
        if len(self.same_hosts) > _MAX_SAME_HOSTS:
            raise ValueError(f"same_hosts has {len(self.same_hosts):,} names, and may have {_MAX_SAME_HOSTS}")
        own_hosts = {own.host for own, _ in self.host_pairs}
        for own, base in self.host_pairs:
            if bool(own.scheme) != bool(base.scheme):
                raise ValueError(f'same_hosts has a scheme for only one of "{own.host}" and "{base.host}": give both')
            if base.host in own_hosts and (base.host != own.host or base.scheme == own.scheme):
                raise ValueError(f'same_hosts has "{base.host}" on both sides: write "name of N+1" = "name of N"')

    @property
    def host_pairs(self) -> tuple[tuple[Origin, Origin], ...]:
        return tuple((_parse_origin(own), _parse_origin(base)) for own, base in self.same_hosts.items())


def _parse_origin(text: str) -> Origin:
    if not (found := _ADDRESS.fullmatch(text.strip().lower())):
        raise ValueError(f'same_hosts has "{text}": give a host with no path, such as shop.example or next.test:8443')
    return Origin(found[1] or "", found[2])


def rule_applies(rule_path: str, place: Place) -> bool:
    """Return whether a rule's path names this place, or a value that it is nested in.

    A JSONPath also applies to the JSON in a page or a form.
    """
    rule_path = rule_path.strip()
    if rule_path.startswith(ROOT):
        return place.is_named_by(parse_pattern(rule_path))
    return place.has_path(rule_path)


def _check_path(path: str) -> None:
    if not path.strip():
        raise ValueError("a path is empty: give one as a finding shows it, such as $.items or ul.tags")
    if path.strip().startswith(ROOT):
        parse_pattern(path)
