"""Counts the pairs that show one kind of difference, and keeps the ids that could serve as its examples."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from neo.batch.bounded import trim
from neo.batch.pairing.control_outcome import POTENTIAL_ISSUE, CheckedDifference, ControlOutcome, Spot
from neo.batch.summary.edit_counts import EditCounts
from neo.batch.summary.seen_swaps import SeenSwaps
from neo.batch.summary.seen_values import SeenValues
from neo.batch.summary.traits import SharedTraits
from neo.batch.summary.url_counts import UrlCounts
from neo.difference import Difference
from neo.edit.explain import explain
from neo.place import Place

MAX_EXAMPLES_PER_FINDING = 3
_MAX_ALIASES = 20
_MAX_READERS = 50

ExampleIds = dict[tuple[int, int], str]
"""Maps a hash of a difference's two values and a hash of its request to the smallest mirror id that has them."""


class DifferenceKey(NamedTuple):
    """Differences with the same key always get the same status, so a summary counts them together."""

    fingerprint: str
    shaped: bool
    outcome: ControlOutcome
    pool: str
    route: str
    rule: int | str
    is_status: bool
    spot: Spot
    is_repeat: bool
    role: str = ""
    """A `Role`, if only random-looking values changed, `TICK` or `CACHE_FILL`."""

    def sort_key(self) -> tuple[object, ...]:
        """The key itself cannot be sorted, because `rule` is a number or a text."""
        return (
            self.fingerprint,
            self.shaped,
            self.outcome,
            self.pool,
            self.route,
            str(self.rule),
            self.spot,
            self.is_repeat,
            self.role,
        )


def difference_key(pool: str, route: str, checked: CheckedDifference) -> DifferenceKey:
    is_status = checked.difference.comparator == "status"
    return DifferenceKey(
        checked.fingerprint,
        checked.shaped,
        checked.outcome,
        pool,
        route,
        checked.rule,
        is_status,
        checked.spot,
        checked.is_repeat,
        checked.role,
    )


@dataclass(slots=True)
class DifferenceStats:
    key: DifferenceKey
    difference: Difference
    """One of the differences, without its values and location. Its place is merged from those of all of them."""
    severity: int
    """The worst severity, as an index of `SEVERITIES`."""
    pairs: int = 0
    checksum: int = 0
    """The sum of the hashes of the mirror ids. Equal sums mean the same set of requests."""
    ids_by_values: ExampleIds = field(default_factory=dict)
    """Examples with different values. The hash of the request is always 0 here."""
    ids_by_request: ExampleIds = field(default_factory=dict)
    """Examples with different values or different requests."""
    origins: dict[str, int] = field(default_factory=dict)
    traits: SharedTraits | None = None
    urls: UrlCounts = field(default_factory=UrlCounts)
    edits: EditCounts = field(default_factory=EditCounts)
    aliases: dict[str, None] = field(default_factory=dict)
    values: SeenValues = field(default_factory=SeenValues)
    swaps: SeenSwaps | None = None
    follows: Counter[str] = field(default_factory=Counter)
    """The pairs that an earlier divergence of their visit explains, by the fingerprint of that divergence."""
    with_credentials: Counter[str] = field(default_factory=Counter)
    """The pairs whose request to the entry had credentials, by the entry's pool. Only potential issues count them."""
    readers: Counter[str] = field(default_factory=Counter)
    """The pairs by `CheckedDifference.reader`."""
    read_from: int = 0
    """The pairs in which the sandbox answered a read from --read-from."""
    excused_pairs: Counter[tuple[int, str]] = field(default_factory=Counter)
    """The pairs without a potential issue, by interval and status. They are kept only while `may_be_issue` holds."""

    @property
    def may_be_issue(self) -> bool:
        """Noise may yet become an issue while NEW has shown one value only. After a second one, it never does."""
        return self.key.outcome in POTENTIAL_ISSUE or self.values.is_constant_on_new

    def add_changes(self, checked: CheckedDifference) -> None:
        if checked.reader is not None:
            self._add_readers({checked.reader: 1})
        if checked.values:
            self.values.add_pair(checked.values)
        if self.may_be_issue or checked.outcome is ControlOutcome.ACCEPTED:
            for difference, piece in checked.changes:
                self.edits.add(explain(difference, piece).levels)
        if aliases := {difference.alias for difference, _ in checked.changes if difference.alias}:
            self._add_aliases(alias.fingerprint(self.key.pool) for alias in aliases)

    def add_swaps(self, swaps: SeenSwaps) -> None:
        self.swaps = self.swaps or SeenSwaps(swaps.limit)
        self.swaps.merge(swaps)

    def add_circumstances(self, traits: SharedTraits, origin: str | None) -> None:
        self.traits = self.traits.intersect(traits) if self.traits else traits
        if origin:
            self.origins[origin] = self.origins.get(origin, 0) + 1

    def _add_readers(self, readers: Mapping[str, int]) -> None:
        self.readers.update(readers)
        trim(self.readers, _MAX_READERS)

    def _add_aliases(self, aliases: Iterable[str]) -> None:
        self.aliases.update(dict.fromkeys(aliases))
        trim(self.aliases, _MAX_ALIASES)

    def merge_place(self, other: Place) -> None:
        place = self.difference.place
        if place.steps != other.steps or place.label not in ("", other.label):
            self.difference = replace(self.difference, place=place.merged(other))

    def merge(self, other: "DifferenceStats") -> None:
        self.merge_place(other.difference.place)
        self.severity = min(self.severity, other.severity)
        self.pairs += other.pairs
        self.checksum += other.checksum
        self.follows.update(other.follows)
        self.with_credentials.update(other.with_credentials)
        self._add_readers(other.readers)
        self.read_from += other.read_from
        self.edits.merge(other.edits)
        self.values.merge(other.values)
        if other.swaps:
            self.add_swaps(other.swaps)
        self.excused_pairs = self.excused_pairs + other.excused_pairs if self.may_be_issue else Counter()
        self._add_aliases(other.aliases)
        for mine, theirs in ((self.ids_by_values, other.ids_by_values), (self.ids_by_request, other.ids_by_request)):
            for hashes, mirror_id in theirs.items():
                add_example_id(mine, hashes, mirror_id)
        for pool, count in other.origins.items():
            self.origins[pool] = self.origins.get(pool, 0) + count
        self.urls.merge(other.urls)
        if other.traits:
            self.traits = self.traits.intersect(other.traits) if self.traits else other.traits


def without_repeats(parts: list[DifferenceStats]) -> list[DifferenceStats]:
    """Returns the stats of a finding that count as many of its pairs as possible, and none twice."""
    choices: dict[object, list[DifferenceStats]] = {}
    for stats in sorted(parts, key=lambda stats: stats.key.sort_key()):
        choices.setdefault((stats.key.spot, stats.key.shaped, stats.key.rule), []).append(stats)
    firsts = [stats for stats in parts if not stats.key.is_repeat]
    return max(firsts, *choices.values(), key=lambda chosen: sum(stats.pairs for stats in chosen))


def add_example_id(ids: ExampleIds, hashes: tuple[int, int], mirror_id: str) -> None:
    """Keeps the smallest ids, so that the result does not depend on the order of the calls."""
    ids[hashes] = min(mirror_id, ids.get(hashes, mirror_id))
    trim(ids, MAX_EXAMPLES_PER_FINDING, lambda key: (ids[key], key))
