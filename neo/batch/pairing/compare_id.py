"""Compares the records of one mirror id: finds its pairs, their differences, and the outcome of each difference."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from neo.batch.pairing.accept_rules import AcceptRules
from neo.batch.pairing.call_tree import Node, Tree, build_trees, entry_pool
from neo.batch.pairing.check_differences import SortedChanges, WasExamined, check_control, check_new, sort_changes
from neo.batch.pairing.control_outcome import (
    POTENTIAL_ISSUE,
    CheckedDifference,
)
from neo.batch.pairing.mapped_calls import MappedId, map_calls
from neo.batch.pairing.match_calls import Matching, UnmatchedCalls, find_disabled_recorders, match_calls
from neo.batch.pairing.mixed_releases import without_maskers_differences
from neo.batch.pairing.opaque_values import OpaqueValues
from neo.batch.pairing.sandbox.compare_calls import CallComparison, compare_calls
from neo.batch.pairing.sandbox.made_calls import is_call_record
from neo.batch.pairing.skipped_content import Gap, judge_skipped_content
from neo.batch.pairing.turned_away import why_turned_away
from neo.comparators import (
    Comparison,
    PairBlindSpot,
    ParsedRecord,
    compare,
    is_harmless_gap,
)
from neo.difference import Difference
from neo.masking import Masker
from neo.masking.learning.reconcile import UNVERIFIED
from neo.record import Record, Side
from neo.routes import Routes, concrete_route
from neo.rules import Rules
from neo.rules.mask import PersonPlace
from neo.secret import MaskKey
from neo.text.formatting import SIDE_NAMES

_LEARNED_ON_ONE_SIDE = "only one side had learned to mask a value: set MIRROR_SECRET for neo compare"

WhyMissing = Callable[[str, Side], str | None]
"""Returns why records of this pool and side may be missing, or None if they are complete."""


@dataclass(eq=False, slots=True)
class Pair:
    base: Node
    new: Node
    route: str
    parsed: tuple[ParsedRecord, ParsedRecord]
    uncompared: str | None
    blind_spots: list[PairBlindSpot]
    unmatched_calls: list[UnmatchedCalls]
    differences: list[Difference]
    """All differences between BASE and NEW."""
    checked: list[CheckedDifference] = field(default_factory=list)
    """The outcomes of those differences. For each fingerprint, the worst comes first."""
    control_checked: list[CheckedDifference] = field(default_factory=list)
    """The same for the differences between BASE and CONTROL that no rule covers."""
    has_control: bool = False
    """Whether BASE's response was compared in full with both NEW's and CONTROL's."""
    origin: str | None = None
    gap: Gap | None = None
    calls: CallComparison | None = None
    """In the sandbox mode, the calls of both sides. Their differences are among those of this pair."""

    @property
    def potential_issues(self) -> list[Difference]:
        return [one.difference for one in self.checked if one.outcome in POTENTIAL_ISSUE and not one.is_repeat]


@dataclass(slots=True)
class IdComparison:
    pool: str | None
    """The entry pool, if a record of it was stored."""
    trees: dict[Side, Tree]
    unpaired_route: str = ""
    """The route of a request that has no pair."""
    control_runs_new_build: bool = False
    """True if the control names the build of N+1. It is then ignored, as it would excuse every regression."""
    pairs: list[Pair] = field(default_factory=list)
    """A caller comes before the calls that it made."""
    uncertain_calls: list[tuple[UnmatchedCalls, str]] = field(default_factory=list)
    """Unmatched calls that are not differences, each with the reason why a side's records may be missing."""

    unknown_ids: set[MappedId] = field(default_factory=set)
    issued_ids: dict[MappedId, str] = field(default_factory=dict)
    """These two are as in `MappedCalls`."""

    def differing_nodes(self) -> set[Node]:
        nodes = set()
        for pair in self.pairs:
            potential_issues = pair.potential_issues
            if any(difference.comparator != "calls" for difference in potential_issues):
                nodes |= {pair.base, pair.new}
            nodes.update(
                node for one in pair.unmatched_calls if one.difference in potential_issues for node in one.unmatched
            )
        return nodes


def find_trees(records: Sequence[Record]) -> IdComparison:
    """Builds the call trees of an id, and compares nothing yet."""
    calls = list(filter(is_call_record, records))
    if any(record.sandbox for record in records):
        # N+1 reaches no recorder from the sandbox, so what recorders stored of N has no partner.
        records = [record for record in records if record.sandbox and not is_call_record(record)]
    pool = entry_pool(records) if records else None
    trees = {} if pool is None else build_trees(records, pool)
    for side, tree in list(trees.items()):
        tree.call_records = [record for record in calls if record.side == side]
        if (note := tree.root.record.sandbox) and len(tree.call_records) < note.call_records:
            del trees[side]  # A record that is late or lost must not pass for a call that was never made.
    return IdComparison(pool, trees)


class IdComparer:
    def __init__(
        self, rules: Rules, key: MaskKey, routes: Routes, today: date, places: Iterable[PersonPlace] = ()
    ) -> None:
        self.rules = rules
        self.routes = routes
        self.masker = Masker(rules.mask, key, places)
        self._ignored_headers = (*rules.mirror.set_headers, *rules.mirror.drop_headers)
        self._accept_rules = AcceptRules(rules.accept, today)

    def compare(
        self,
        records: Sequence[Record],
        why_missing: WhyMissing = lambda pool, side: None,
        mapped_ids: Mapping[MappedId, str] | None = None,
    ) -> IdComparison:
        """Pass each record through `masker.refresh` first. `mapped_ids` are those of other steps of its visit."""
        records, unknown_ids, issued_ids = map_calls(records, mapped_ids or {})
        result = find_trees(records)
        result.unknown_ids, result.issued_ids = unknown_ids, issued_ids
        trees = result.trees
        if "BASE" not in trees or "NEW" not in trees:
            if root := next((tree.root.record for tree in trees.values()), None):
                result.unpaired_route = self.routes.name_of(root.pool, concrete_route(root.request))
            return result
        with_new, result.uncertain_calls = _match(trees, "NEW", why_missing)
        builds = {side: tree.root.record.build for side, tree in trees.items()}
        result.control_runs_new_build = (
            builds["NEW"] not in (None, builds["BASE"]) and builds.get("CONTROL") == builds["NEW"]
        )
        has_control = "CONTROL" in trees and not result.control_runs_new_build
        with_control = _match(trees, "CONTROL", why_missing)[0] if has_control else Matching()
        unmatched_calls, control_unmatched = _by_caller(with_new), _by_caller(with_control)
        for base, new in with_new.partners.items():
            control = with_control.partners.get(base)
            calls = self._compare_calls(trees, "NEW"), self._compare_calls(trees, "CONTROL") if control else None
            unmatched = unmatched_calls[base], control_unmatched[base]
            result.pairs.append(self._compare_pair(base, new, control, *unmatched, *calls))
        if trees["BASE"].calls or trees["NEW"].calls:
            _set_origins(result.pairs)
        return result

    def _compare_calls(self, trees: dict[Side, Tree], side: Side) -> CallComparison | None:
        base, other = trees["BASE"], trees[side]
        if not base.root.record.sandbox:
            return None
        callers, records = (base.root.record, other.root.record), (base.call_records, other.call_records)
        return compare_calls(callers, records, self.rules.compare, self.masker)

    def _compare_pair(
        self,
        base: Node,
        new: Node,
        control: Node | None,
        unmatched_calls: list[UnmatchedCalls],
        control_unmatched: list[UnmatchedCalls],
        calls: CallComparison | None,
        control_calls: CallComparison | None,
    ) -> Pair:
        aligned = self.masker.align([base.record, new.record, control.record if control else None])
        first, second, *third = (
            ParsedRecord(record, self._ignored_headers, self.rules.mirror.rewrite) for record in aligned if record
        )
        # Examples and call trees show the records, so they must use the aligned ones, which mask more.
        base.record, new.record, parsed = first.record, second.record, (first, second)
        pool, request = base.record.pool, concrete_route(base.record.request)
        comparison = self._compare_sides(*parsed, calls)
        route = self.routes.name_of(pool, request)
        found = _with_calls(comparison, unmatched_calls)
        uncompared = _why_uncompared(comparison) or why_turned_away(base.record, new.record)
        pair = Pair(base, new, route, parsed, uncompared, comparison.blind_spots, unmatched_calls, found)
        pair.calls = calls
        ours = sort_changes(self._accept_rules, pool, request, found)
        theirs: dict[str, SortedChanges] = {}
        was_examined: WasExamined = _never
        if third:
            against_control = self._compare_sides(first, third[0], control_calls)
            theirs = sort_changes(self._accept_rules, pool, request, _with_calls(against_control, control_unmatched))
            was_examined = _examined_by_all(comparison, against_control)
            pair.has_control = not any(one.stopped_at or _why_uncompared(one) for one in (comparison, against_control))
        opaque_values = OpaqueValues(*parsed)
        pair.checked = check_new(
            ours, theirs, was_examined, lambda one: (calls and calls.mark(one)) or opaque_values.mark(one)
        )
        pair.control_checked = check_control(theirs, ours, was_examined)
        _mark_gaps(pair, comparison, control)
        return pair

    def _compare_sides(self, base: ParsedRecord, other: ParsedRecord, calls: CallComparison | None) -> Comparison:
        if calls and not calls.has_reply:
            return Comparison(calls.differences, calls.uncompared, [])
        comparison = compare(base, other, self.rules.compare)
        if base.record.mask_version != other.record.mask_version:
            comparison = without_maskers_differences(comparison)
        if calls is None:
            return comparison
        differences = [*comparison.differences, *calls.differences]
        return comparison._replace(differences=differences, uncompared=comparison.uncompared or calls.uncompared)


def _mark_gaps(pair: Pair, comparison: Comparison, control: Node | None) -> None:
    base, new = pair.base.record, pair.new.record
    skipped = judge_skipped_content(comparison.stopped_at, base, new, pair.checked)
    pair.uncompared = pair.uncompared or skipped.uncompared
    if skipped.blind_spot:
        pair.blind_spots.append(PairBlindSpot("skipped", skipped.blind_spot))
    if UNVERIFIED in base.mask_learned.values():
        pair.uncompared = pair.uncompared or _LEARNED_ON_ONE_SIDE
    if pair.uncompared:
        is_harmless = is_harmless_gap(base, new, control.record if control else None)
        pair.gap = "harmless" if is_harmless and not (pair.calls and pair.calls.uncompared) else "uncompared"
    elif skipped.is_unaccepted:
        pair.gap = "behind_noise"


def _why_uncompared(comparison: Comparison) -> str | None:
    """What a limit left out was not judged, so it is unknown."""
    return comparison.uncompared or next((spot.cause for spot in comparison.blind_spots if spot.kind == "limit"), None)


def _match(
    trees: dict[Side, Tree], side: Side, why_missing: WhyMissing
) -> tuple[Matching, list[tuple[UnmatchedCalls, str]]]:
    """Matches the calls of BASE and `side`. Unmatched calls that missing records may explain are returned apart."""
    base, other = trees["BASE"], trees[side]
    pools = {node.record.pool for node in base.calls + other.calls}
    matching = match_calls(
        base, other, {pool for pool in pools if why_missing(pool, "BASE") or why_missing(pool, side)}
    )
    certain, uncertain = [], []
    disabled = find_disabled_recorders(matching.unmatched_calls, base, other)
    for index, calls in enumerate(matching.unmatched_calls):
        lacking: Side = side if calls.difference.kind == "removed" else "BASE"
        cause = why_missing(calls.pool, lacking)
        if not cause and trees[lacking].has_missing_caller and any(node.children for node in calls.unmatched):
            cause = f"a call further down names a caller whose record is missing on {SIDE_NAMES[lacking]}"
        if not cause and index in disabled:
            pool, on_base = disabled[index]
            cause = f"{pool} seems to have no recorder on {SIDE_NAMES['BASE' if on_base else side]}"
        if cause:
            uncertain.append((calls, cause))
        else:
            certain.append(calls)
    matching.unmatched_calls = certain
    return matching, uncertain


def _by_caller(matching: Matching) -> defaultdict[Node, list[UnmatchedCalls]]:
    unmatched_calls = defaultdict(list)
    for calls in matching.unmatched_calls:
        unmatched_calls[calls.caller].append(calls)
    return unmatched_calls


def _with_calls(comparison: Comparison, unmatched_calls: list[UnmatchedCalls]) -> list[Difference]:
    return [*comparison.differences, *(calls.difference for calls in unmatched_calls if not comparison.uncompared)]


def _examined_by_all(*comparisons: Comparison) -> WasExamined:
    """Returns a test for whether all comparisons examined the part of the pair that a difference is in.

    A comparison may stop at a changed status or format, or at an uncompared body. That it found no difference past
    that point proves nothing.
    """
    if any(map(_why_uncompared, comparisons)):
        return _never
    stops = {comparison.stopped_at for comparison in comparisons if comparison.stopped_at}

    def was_examined(difference: Difference) -> bool:
        if not stops or difference.part == "request" or difference.comparator == "status":
            return True
        is_content_type = difference.comparator == "header" and difference.path.lower().startswith("content-type")
        return is_content_type and "status" not in stops

    return was_examined


def _never(difference: Difference) -> bool:
    return False


def _set_origins(pairs: list[Pair]) -> None:
    """Sets each pair's origin: the deepest pool that got the same request on both sides and behaved differently."""
    below: defaultdict[Node | None, list[tuple[int, str]]] = defaultdict(list)
    request_changed_by: dict[Node, Node] = {}
    for pair in pairs:
        caller = pair.base.parent
        if caller and any(one.part == "request" and one.comparator != "calls" for one in pair.potential_issues):
            request_changed_by[pair.base] = request_changed_by.get(caller, caller)
    for pair in reversed(pairs):
        node = pair.base
        source = request_changed_by.get(node, node)
        found = below[node] if source is node else []
        if pair.potential_issues:
            found = found or [(source.depth, source.record.pool)]
            pair.origin = max(found)[1]
        below[node.parent] += found
