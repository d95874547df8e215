"""A summary: all that judging needs to know of any number of pairs, in bounded space. Summaries merge in any order."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, Self, TypeVar

from neo.batch.bounded import stable_hash, trim
from neo.batch.pairing.control_outcome import SUSPECT, Observation, Standing
from neo.batch.summary.latency import PairedLatency
from neo.batch.summary.traits import SharedTraits, TraitCounts
from neo.delta import BlindSpotKind, SampleRequest
from neo.difference import Difference
from neo.record import Side
from neo.rules.judging import OTHER_ROUTE

EXAMPLES = 3
MOST_NAMED = 20
"""Hosts, builds, statuses, or places of a blind spot."""
LIMITS = {"sightings": 40_000, "control": 40_000, "undecided": 40_000, "routes": 3_000, "use_cases": 5_000, "gaps": 500}

Rank = Literal["identical", "noise", "accepted", "uncompared", "issue"]
"""What a pair counts as, from best to worst."""


class Mark(NamedTuple):
    fingerprint: str
    shaped: bool
    standing: Standing


class SightingKey(NamedTuple):
    mark: Mark
    pool: str
    route: str
    detail: int | str = ""
    is_status: bool = False


def sighting_key(pool: str, route: str, seen: Observation) -> SightingKey:
    mark = Mark(seen.fingerprint, seen.difference.shaped, seen.standing)
    return SightingKey(mark, pool, route, seen.detail, seen.difference.comparator == "status")


class Undecided(NamedTuple):
    """Pairs that count as `rank`, unless the control's votes over the whole window make a mark an issue."""

    pool: str
    route: str
    interval: int
    rank: Rank
    marks: tuple[Mark, ...]


class UseCaseKey(NamedTuple):
    pool: str
    route: str
    status: str
    query_keys: tuple[str, ...]
    dimensions: tuple[tuple[str, str], ...]


def keep_smallest(examples: dict[tuple[int, int], str], key: tuple[int, int], mirror_id: str) -> None:
    examples[key] = min(mirror_id, examples.get(key, mirror_id))
    trim(examples, EXAMPLES, lambda key: (examples[key], key))


@dataclass(slots=True)
class Sighting:
    facts: Difference
    """Without values."""
    severity: int
    pairs: int = 0
    checksum: int = 0
    """Of the mirror ids, so equal for what occurs in exactly the same pairs."""
    by_values: dict[tuple[int, int], str] = field(default_factory=dict)
    by_request: dict[tuple[int, int], str] = field(default_factory=dict)
    """Examples: the smallest ids, by hashes of the two values and, in the second, of the request."""
    origins: dict[str, int] = field(default_factory=dict)
    traits: SharedTraits | None = None

    def merge(self, other: "Sighting") -> None:
        self.severity = min(self.severity, other.severity)
        self.pairs += other.pairs
        self.checksum += other.checksum
        for mine, theirs in ((self.by_values, other.by_values), (self.by_request, other.by_request)):
            for key, mirror_id in theirs.items():
                keep_smallest(mine, key, mirror_id)
        for pool, count in other.origins.items():
            self.origins[pool] = self.origins.get(pool, 0) + count
        self.traits = self.traits.meet(other.traits) if self.traits and other.traits else self.traits or other.traits


@dataclass(slots=True)
class RouteCounts:
    pairs: int = 0
    ranks: Counter[str] = field(default_factory=Counter)
    base_statuses: Counter[str] = field(default_factory=Counter)
    new_statuses: Counter[str] = field(default_factory=Counter)
    timings: PairedLatency = field(default_factory=PairedLatency)
    traits: TraitCounts = field(default_factory=TraitCounts)
    traits_of_unread: TraitCounts = field(default_factory=TraitCounts)
    """Of the pairs whose content was not compared, since their statuses differ or for another cause."""
    slowest: tuple[float, str] = (0, "")
    """The most milliseconds that NEW added to a pair, and its id."""

    def merge(self, other: "RouteCounts") -> None:
        self.pairs += other.pairs
        self.ranks.update(other.ranks)
        self.base_statuses.update(other.base_statuses)
        self.new_statuses.update(other.new_statuses)
        self.timings.merge(other.timings)
        self.traits.merge(other.traits)
        self.traits_of_unread.merge(other.traits_of_unread)
        self.slowest = max(self.slowest, other.slowest)


@dataclass(slots=True)
class UseCaseCount:
    pairs: int
    example_id: str
    example: SampleRequest

    def merge(self, other: "UseCaseCount") -> None:
        self.pairs += other.pairs
        if other.example_id < self.example_id:
            self.example_id, self.example = other.example_id, other.example


@dataclass(slots=True)
class Named:
    """A count, with the first few names behind it."""

    count: int = 0
    names: dict[str, None] = field(default_factory=dict)

    def add(self, name: str | None, count: int = 1) -> None:
        self.count += count
        if name and name not in self.names:
            self.names[name] = None
            trim(self.names, MOST_NAMED)

    def merge(self, other: "Named") -> None:
        self.count += other.count
        self.names |= other.names
        trim(self.names, MOST_NAMED)


class _Mergeable(Protocol):
    def merge(self, other: Self) -> None: ...


K = TypeVar("K")
M = TypeVar("M", bound=_Mergeable)


def merge_into(table: dict[K, M], key: K, value: M) -> None:
    if key in table:
        table[key].merge(value)
    else:
        table[key] = value


@dataclass(slots=True)
class Summary:
    counts: Counter[tuple[str, int, str]] = field(default_factory=Counter)
    """By pool, interval, and a field of `Totals`."""
    entries: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By entry pool, and `seen`, `pairs`, `both_failed`, `both_errors` or `same_build`."""
    sightings: dict[SightingKey, Sighting] = field(default_factory=dict)
    control: Counter[SightingKey] = field(default_factory=Counter)
    undecided: Counter[Undecided] = field(default_factory=Counter)
    unsettled: Counter[tuple[str, int, Rank]] = field(default_factory=Counter)
    """The undecided pairs that had no room, by pool, interval and rank."""
    routes: dict[tuple[str, str], RouteCounts] = field(default_factory=dict)
    use_cases: dict[UseCaseKey, UseCaseCount] = field(default_factory=dict)
    gaps: dict[tuple[BlindSpotKind, str, str], Named] = field(default_factory=dict)
    """By kind, cause and pool."""
    deployments: dict[tuple[str, Side, str], Named] = field(default_factory=dict)
    """By pool, side, and `hosts` or `builds`."""
    used_rules: set[int] = field(default_factory=set)
    cut: Counter[str] = field(default_factory=Counter)
    """How many occurrences each table had no room for."""

    def note_gap(self, kind: BlindSpotKind, cause: str, pool: str, where: str | None, count: int = 1) -> None:
        self.gaps.setdefault((kind, cause, pool), Named()).add(where, count)

    def merge(self, other: "Summary") -> None:
        """Takes over the other's parts."""
        for name in ("counts", "entries", "control", "undecided", "unsettled", "cut", "used_rules"):
            getattr(self, name).update(getattr(other, name))
        for name in ("sightings", "routes", "use_cases", "gaps", "deployments"):
            table = getattr(self, name)
            for key, value in getattr(other, name).items():
                merge_into(table, key, value)

    def bound(self, known_routes: frozenset[tuple[str, str]], slack: float = 1) -> None:
        """Cuts each table that is past `slack` times its limit. The routes known to be busy are cut last."""

        def cut(name: str, rank: Callable[[Any], Any] | None) -> list[tuple[Any, Any]]:
            table = getattr(self, name)
            return trim(table, LIMITS[name], rank) if len(table) > slack * LIMITS[name] else []

        def route_rank(pool: str, route: str) -> tuple[bool, bool, int]:
            return route != OTHER_ROUTE, (pool, route) not in known_routes, stable_hash(route)

        def sighting_rank(key: SightingKey) -> tuple[Any, ...]:
            rare = (key.pool, key.route) not in known_routes
            return not key.is_status, key.mark.standing not in SUSPECT, rare, key[:3], str(key.detail)

        for key, sighting in cut("sightings", sighting_rank):
            self.cut["suspects" if key.mark.standing in SUSPECT else "sightings"] += sighting.pairs
        for _, count in cut("control", sighting_rank):
            self.cut["control"] += count
        for key, count in cut("undecided", lambda key: (len(key.marks), key)):
            self.unsettled[key.pool, key.interval, key.rank] += count
        while rare := cut("routes", lambda key: (*route_rank(*key), key)):
            # Making room for a pool's overflow may push out one more route.
            for (pool, _), counts in rare:
                merge_into(self.routes, (pool, OTHER_ROUTE), counts)
            if all(route == OTHER_ROUTE for (_, route), _ in rare):
                break
        for _, use_case in cut("use_cases", lambda key: (route_rank(*key[:2])[:2], len(key.query_keys), key)):
            self.cut["use_cases"] += use_case.pairs
        for _, gap in cut("gaps", lambda key: (key[0] != "damaged", key)):
            self.cut["gaps"] += gap.count
