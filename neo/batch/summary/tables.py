"""The tables of a summary, which hold all that judging needs to know about any number of pairs.

Each table has a bounded size, and summaries give the same result in whatever order they are merged.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, Self, TypeVar, get_args

from neo.batch.bounded import stable_hash, trim
from neo.batch.pairing.control_outcome import POTENTIAL_ISSUE
from neo.batch.pairing.mapped_calls import MappedId
from neo.batch.pairing.skipped_content import Gap
from neo.batch.summary.difference_stats import DifferenceKey, DifferenceStats
from neo.batch.summary.latency import PairedLatency
from neo.batch.summary.traits import TraitCounts
from neo.delta import BlindSpotKind, SampleRequest
from neo.record import Side
from neo.rules.judging import OTHER_ROUTE

_MAX_NAMES = 20
FEW_REQUESTS = 5
"""Chance may leave fewer requests than this without a compared pair. From this many on, that is a gap."""
LIMITS = {
    "differences": 40_000,
    "control_differences": 40_000,
    "awaiting_test": 40_000,
    "routes": 3_000,
    "grouped_routes": 40_000,
    "use_cases": 5_000,
    "blind_spots": 500,
    "divergences": 40_000,
    "lost_answers": 40_000,
    "mapped_ids": 100_000,
    "unknown_ids": 100_000,
}
"""The maximum number of entries in each table of a summary."""

PairStatus = Literal["identical", "noise", "accepted", Gap, "issue"]
"""What a pair counts as, from best to worst."""
_GAPS = get_args(Gap)


def total_of(status: PairStatus) -> str:
    """Returns the field of `Totals` that counts such a pair."""
    return "uncompared" if status in _GAPS else status


class AwaitingTestKey(NamedTuple):
    """Identifies pairs that count as `status`, unless the noise test finds one of their differences to be an issue."""

    pool: str
    route: str
    interval: int
    status: PairStatus
    differences: tuple[DifferenceKey, ...]


class UseCaseKey(NamedTuple):
    pool: str
    route: str
    status: str
    query_keys: tuple[str, ...]
    dimensions: tuple[tuple[str, str], ...]


@dataclass(slots=True)
class RouteGaps:
    """The few counts that tell whether a route was tested."""

    requests: int
    compared: int
    harmless: int
    recurring: int

    @property
    def is_untested(self) -> bool:
        """Whether none of the requests was compared, or only the smaller part of those that should have been."""
        missing = self.requests - self.compared - (self.harmless if self.compared else 0)
        return (missing >= FEW_REQUESTS and missing > self.compared) or (self.recurring > 0 and not self.compared)

    def merge(self, other: "RouteGaps") -> None:
        self.requests += other.requests
        self.compared += other.compared
        self.harmless += other.harmless
        self.recurring += other.recurring


@dataclass(slots=True)
class RouteCounts:
    pairs: int = 0
    unpaired: int = 0
    """The requests and calls that are in no pair, whether or not their other record may still come."""
    with_control: int = 0
    """The pairs whose responses were compared in full with both N+1's and the control's."""
    undecided: int = 0
    """The pairs that count as uncompared only because a finding is undecided, which has its own reason."""
    recurring: int = 0
    """The pairs that the sandbox left uncompared for a cause that will recur, such as a client that meets the fence."""
    pair_statuses: Counter[str] = field(default_factory=Counter)
    base_statuses: Counter[str] = field(default_factory=Counter)
    new_statuses: Counter[str] = field(default_factory=Counter)
    timings: PairedLatency = field(default_factory=PairedLatency)
    traits: TraitCounts = field(default_factory=TraitCounts)
    traits_of_uncompared: TraitCounts = field(default_factory=TraitCounts)
    """The traits of the pairs whose content was not compared, for example because their statuses differ."""
    slowest: tuple[float, str] = (0, "")
    """The largest slowdown of a pair in milliseconds, and the id of that pair."""
    signs: Counter[str] = field(default_factory=Counter)
    """The pairs with each `Sign`."""
    failed_alone_id: str = ""
    """The latest pair in which N alone answered with a 5xx."""

    @property
    def requests(self) -> int:
        return self.pairs + self.unpaired

    @property
    def uncompared(self) -> int:
        return sum(self.pair_statuses[gap] for gap in _GAPS)

    @property
    def compared(self) -> int:
        return self.pairs - self.uncompared

    @property
    def gaps(self) -> RouteGaps:
        return RouteGaps(self.requests, self.compared + self.undecided, self.pair_statuses["harmless"], self.recurring)

    def merge(self, other: "RouteCounts") -> None:
        self.pairs += other.pairs
        self.unpaired += other.unpaired
        self.with_control += other.with_control
        self.undecided += other.undecided
        self.recurring += other.recurring
        self.pair_statuses.update(other.pair_statuses)
        self.base_statuses.update(other.base_statuses)
        self.new_statuses.update(other.new_statuses)
        self.timings.merge(other.timings)
        self.traits.merge(other.traits)
        self.traits_of_uncompared.merge(other.traits_of_uncompared)
        self.slowest = max(self.slowest, other.slowest)
        self.signs.update(other.signs)
        self.failed_alone_id = max(self.failed_alone_id, other.failed_alone_id)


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
class CountWithNames:
    """A count with the first few names in sort order, such as hosts, builds or the places of a blind spot."""

    count: int = 0
    names: dict[str, None] = field(default_factory=dict)

    def add(self, name: str | None, count: int = 1) -> None:
        self.count += count
        if name and name not in self.names:
            self.names[name] = None
            trim(self.names, _MAX_NAMES)

    def merge(self, other: "CountWithNames") -> None:
        self.count += other.count
        self.names |= other.names
        trim(self.names, _MAX_NAMES)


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
    """The key is a pool, an interval and a field of `Totals`."""
    entries: Counter[tuple[str, str]] = field(default_factory=Counter)
    """The key is an entry pool and one of `seen`, `pairs`, `both_failed`, `both_errors`, `same_build`, `replayed`,
    `in_visit` and `began_before`."""
    redirects: Counter[tuple[str, int]] = field(default_factory=Counter)
    """Counts the replayed pairs that both builds redirect, by entry pool and a short hash of the address."""
    differences: dict[DifferenceKey, DifferenceStats] = field(default_factory=dict)
    control_differences: Counter[DifferenceKey] = field(default_factory=Counter)
    """Counts the pairs in which the control differs from N."""
    awaiting_test: Counter[AwaitingTestKey] = field(default_factory=Counter)
    awaiting_test_overflow: Counter[tuple[str, int, PairStatus]] = field(default_factory=Counter)
    """Counts the pairs that did not fit in `awaiting_test`, by pool, interval and status."""
    routes: dict[tuple[str, str], RouteCounts] = field(default_factory=dict)
    grouped_routes: dict[tuple[str, str], RouteGaps] = field(default_factory=dict)
    """The routes that did not fit in `routes`. Their sum, `(other)`, would hide one that was not tested."""
    use_cases: dict[UseCaseKey, UseCaseCount] = field(default_factory=dict)
    blind_spots: dict[tuple[BlindSpotKind, str, str], CountWithNames] = field(default_factory=dict)
    """The key is a kind, a cause and a pool."""
    deployments: dict[tuple[str, Side, str], CountWithNames] = field(default_factory=dict)
    """The key is a pool, a side and one of `hosts`, `builds` and `targets`."""
    divergences: dict[tuple[int, str, int, str], DifferenceKey] = field(default_factory=dict)
    """The differences at which a visit may have diverged. The key is the step, visit, reach and fingerprint."""
    lost_answers: dict[tuple[str, int], int] = field(default_factory=dict)
    """The visits and steps at which a stub had lost an answer, each with how far that reaches."""
    mapped_ids: dict[MappedId, str] = field(default_factory=dict)
    unknown_ids: dict[MappedId, None] = field(default_factory=dict)
    """The ids that visits mapped, and those in their calls that no mapping of the same step explains."""
    call_pools: set[str] = field(default_factory=set)
    """The pools that hold the calls of the sandbox mode. They have no pairs of their own."""
    used_rules: set[int] = field(default_factory=set)
    overflow: Counter[str] = field(default_factory=Counter)
    """Counts what was left out because a table was full. `judging/blind_spots.py` has a message for each key."""

    def add_blind_spot(self, kind: BlindSpotKind, cause: str, pool: str, where: str | None, count: int = 1) -> None:
        self.blind_spots.setdefault((kind, cause, pool), CountWithNames()).add(where, count)

    def route_counts(self, pool: str, route: str) -> RouteCounts:
        if (pool, route) not in self.routes:
            self.routes[pool, route] = RouteCounts()
        return self.routes[pool, route]

    def merge(self, other: "Summary") -> None:
        """Adds the other summary. Do not use that one afterwards, because the two then share objects."""
        for name in ("counts", "entries", "control_differences", "awaiting_test", "awaiting_test_overflow", "overflow"):
            getattr(self, name).update(getattr(other, name))
        for name in ("differences", "routes", "grouped_routes", "use_cases", "blind_spots", "deployments"):
            table = getattr(self, name)
            for key, value in getattr(other, name).items():
                merge_into(table, key, value)
        self.redirects.update(other.redirects)
        self.divergences |= other.divergences
        self.lost_answers |= other.lost_answers
        self.mapped_ids |= other.mapped_ids
        self.unknown_ids |= other.unknown_ids
        self.call_pools |= other.call_pools
        self.used_rules |= other.used_rules

    def trim(self, known_routes: frozenset[tuple[str, str]], slack: float = 1) -> None:
        """Trims each table that is larger than `slack` times its limit. The known, busy routes are removed last."""
        if all(len(getattr(self, name)) <= slack * limit for name, limit in LIMITS.items()):
            return

        def trim_table(name: str, rank: Callable[[Any], Any] | None) -> list[tuple[Any, Any]]:
            table = getattr(self, name)
            return trim(table, LIMITS[name], rank) if len(table) > slack * LIMITS[name] else []

        def route_rank(pool: str, route: str) -> tuple[bool, bool, int]:
            return route != OTHER_ROUTE, (pool, route) not in known_routes, stable_hash(route)

        def difference_rank(key: DifferenceKey) -> tuple[Any, ...]:
            is_rare = (key.pool, key.route) not in known_routes
            return not key.is_status, key.outcome not in POTENTIAL_ISSUE, is_rare, *key.sort_key()

        for key, stats in trim_table("differences", difference_rank):
            self.overflow["potential_issues" if key.outcome in POTENTIAL_ISSUE else "noise"] += stats.pairs
        for _, count in trim_table("control_differences", difference_rank):
            self.overflow["control_differences"] += count
        for key, count in trim_table("awaiting_test", lambda key: (len(key.differences), key)):
            self.awaiting_test_overflow[key.pool, key.interval, key.status] += count
        while rare := trim_table("routes", lambda key: (*route_rank(*key), key)):
            # Adding a pool's `(other)` route may push out one more route.
            for (pool, route), counts in rare:
                if route != OTHER_ROUTE:
                    merge_into(self.grouped_routes, (pool, route), counts.gaps)
                merge_into(self.routes, (pool, OTHER_ROUTE), counts)
            if all(route == OTHER_ROUTE for (_, route), _ in rare):
                break
        for _, gaps in trim_table("grouped_routes", lambda key: (*route_rank(*key), key)):
            self.overflow["grouped_routes"] += gaps.requests - gaps.compared
        for _, use_case in trim_table("use_cases", lambda key: (route_rank(*key[:2])[:2], len(key.query_keys), key)):
            self.overflow["use_cases"] += use_case.pairs
        self.overflow["divergences"] += len(trim_table("divergences", None)) + len(trim_table("lost_answers", None))
        self.overflow["mapped_ids"] += len(trim_table("mapped_ids", None)) + len(trim_table("unknown_ids", None))
        for _, spot in trim_table("blind_spots", lambda key: (key[0] != "damaged", key)):
            self.overflow["blind_spots"] += spot.count
