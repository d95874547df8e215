"""From the records of one mirror id to its pairs, each with what differs and how that stands."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date

from neo.batch.pairing.accept_rules import Acceptance
from neo.batch.pairing.call_tree import SIDE_NAMES, Node, Tree, build_trees, entry_pool
from neo.batch.pairing.control_outcome import SUSPECT, Observation, Standing, standing_against
from neo.batch.pairing.match_calls import Matching, Surplus, match_calls, unrecorded_callees
from neo.comparators import FRESH, Comparison, Gap, Parsed, compare
from neo.difference import Difference
from neo.masking import Masker, MaskKey
from neo.record import Record, Side
from neo.routes import RoutePattern, Routes, concrete_route
from neo.rules import Rules

Doubt = Callable[[str, Side], str | None]
"""Why records of this pool and side may be missing, if they may."""


@dataclass(eq=False, slots=True)
class Pair:
    base: Node
    new: Node
    route: str
    parsed: tuple[Parsed, Parsed]
    uncompared: str | None
    gaps: list[Gap]
    surpluses: list[Surplus]
    differences: list[Difference]
    observations: list[Observation] = field(default_factory=list)
    of_control: list[Observation] = field(default_factory=list)
    origin: str | None = None

    @property
    def suspects(self) -> list[Difference]:
        return [seen.difference for seen in self.observations if seen.standing in SUSPECT]


@dataclass(slots=True)
class Inspection:
    pool: str | None
    """The entry pool, if a record of it was stored."""
    trees: dict[Side, Tree]
    lone_route: str = ""
    """The route of a request that has no pair."""
    wrong_control: bool = False
    """The control names the build of N+1, and would excuse every regression."""
    pairs: list[Pair] = field(default_factory=list)
    """Callers first."""
    unsure_calls: list[tuple[Surplus, str]] = field(default_factory=list)
    """With the cause for which one side's records may be missing."""

    def differing_nodes(self) -> set[Node]:
        nodes = set()
        for pair in self.pairs:
            suspects = pair.suspects
            if any(difference.comparator != "calls" for difference in suspects):
                nodes |= {pair.base, pair.new}
            nodes.update(node for one in pair.surpluses if one.difference in suspects for node in one.unmatched)
        return nodes


def find_trees(records: Sequence[Record]) -> Inspection:
    """Who called whom, with nothing compared yet."""
    pool = entry_pool(records)
    return Inspection(pool, {} if pool is None else build_trees(records, pool))


class Inspector:
    def __init__(self, rules: Rules, key: MaskKey, routes: Routes, today: date) -> None:
        self.rules = rules
        self.routes = routes
        self.masker = Masker(rules.mask, key)
        self._own_headers = (*rules.mirror.set_headers, *rules.mirror.drop_headers)
        self._acceptance = Acceptance(rules.accept, today)

    def inspect(self, records: Sequence[Record], doubt: Doubt = lambda pool, side: None) -> Inspection:
        """The records must have been through `masker.refresh`."""
        inspection = find_trees(records)
        trees = inspection.trees
        if "BASE" not in trees or "NEW" not in trees:
            if root := next((tree.root.record for tree in trees.values()), None):
                inspection.lone_route = self.routes.of(root.pool, concrete_route(root.request))
            return inspection
        with_new, inspection.unsure_calls = _match(trees, "NEW", doubt)
        builds = {side: tree.root.record.build for side, tree in trees.items()}
        inspection.wrong_control = (
            builds["NEW"] not in (None, builds["BASE"]) and builds.get("CONTROL") == builds["NEW"]
        )
        has_control = "CONTROL" in trees and not inspection.wrong_control
        with_control = _match(trees, "CONTROL", doubt)[0] if has_control else Matching()
        surpluses, control_surpluses = _by_caller(with_new), _by_caller(with_control)
        for base, new in with_new.partners.items():
            control = with_control.partners.get(base)
            inspection.pairs.append(self._pair(base, new, control, surpluses[base], control_surpluses[base]))
        if trees["BASE"].calls or trees["NEW"].calls:
            _trace_origins(inspection.pairs)
        return inspection

    def _pair(
        self, base: Node, new: Node, control: Node | None, surpluses: list[Surplus], control_surpluses: list[Surplus]
    ) -> Pair:
        aligned = self.masker.align([base.record, new.record, control.record if control else None])
        first, second, *third = (Parsed(record, own_headers=self._own_headers) for record in aligned if record)
        # Examples and call trees show the records, so they too must be the more fully masked ones.
        base.record, new.record, parsed = first.record, second.record, (first, second)
        pool, request = base.record.pool, concrete_route(base.record.request)
        comparison = compare(*parsed, self.rules.compare)
        route = self.routes.of(pool, request)
        found = _with_calls(comparison, surpluses)
        pair = Pair(base, new, route, parsed, comparison.uncompared, comparison.blind_spots, surpluses, found)
        ours, settled = self._sift(pool, request, found)
        theirs: dict[str, list[Difference]] = {}
        comparable: Callable[[Difference], bool] = _nothing
        if third:
            against_control = compare(first, third[0], self.rules.compare)
            theirs, excused = self._sift(pool, request, _with_calls(against_control, control_surpluses))
            comparable = _what_both_saw(comparison, against_control)
            for fingerprint in settled.keys() - theirs.keys() - excused.keys():
                if (seen := settled[fingerprint]).detail in FRESH and comparable(seen.difference):
                    settled[fingerprint] = seen._replace(standing=Standing.STEADY)
        for fingerprint, differences in ours.items():
            difference, standing = standing_against(differences, theirs.get(fingerprint, ()))
            settled[fingerprint] = Observation(
                fingerprint, difference, standing if comparable(difference) else Standing.LONE
            )
        for fingerprint, differences in theirs.items():
            difference, standing = standing_against(differences, ours.get(fingerprint, ()))
            pair.of_control.append(
                Observation(fingerprint, difference, standing if comparable(difference) else Standing.LONE)
            )
        pair.observations = list(settled.values())
        return pair

    def _sift(
        self, pool: str, request: RoutePattern, differences: Iterable[Difference]
    ) -> tuple[dict[str, list[Difference]], dict[str, Observation]]:
        """By fingerprint: the differences that no rule excuses, and an observation of those that one does."""
        unexcused: dict[str, list[Difference]] = {}
        excused: dict[str, Observation] = {}
        for difference in differences:
            fingerprint = difference.fingerprint(pool)
            if (rule := self._acceptance.rule_for(pool, request, fingerprint, difference)) is not None:
                excused.setdefault(fingerprint, Observation(fingerprint, difference, Standing.ACCEPTED, rule))
            elif difference.noise:
                known = Observation(fingerprint, difference, Standing.KNOWN_NOISE, difference.noise)
                excused.setdefault(fingerprint, known)
            else:
                unexcused.setdefault(fingerprint, []).append(difference)
        return unexcused, excused


def _match(trees: dict[Side, Tree], side: Side, doubt: Doubt) -> tuple[Matching, list[tuple[Surplus, str]]]:
    base, other = trees["BASE"], trees[side]
    pools = {node.record.pool for node in base.calls + other.calls}
    matching = match_calls(base, other, {pool for pool in pools if doubt(pool, "BASE") or doubt(pool, side)})
    sure, unsure = [], []
    unrecorded = unrecorded_callees(matching.surpluses, base, other)
    for at, surplus in enumerate(matching.surpluses):
        lacking: Side = side if surplus.difference.kind == "removed" else "BASE"
        cause = doubt(surplus.pool, lacking)
        if not cause and trees[lacking].has_gap and any(node.children for node in surplus.unmatched):
            cause = f"a call further down names a caller whose record is missing on {SIDE_NAMES[lacking]}"
        if not cause and at in unrecorded:
            pool, on_base = unrecorded[at]
            cause = f"{pool} seems to have no recorder on {SIDE_NAMES['BASE' if on_base else side]}"
        if cause:
            unsure.append((surplus, cause))
        else:
            sure.append(surplus)
    matching.surpluses = sure
    return matching, unsure


def _by_caller(matching: Matching) -> defaultdict[Node, list[Surplus]]:
    surpluses = defaultdict(list)
    for surplus in matching.surpluses:
        surpluses[surplus.caller].append(surplus)
    return surpluses


def _with_calls(comparison: Comparison, surpluses: list[Surplus]) -> list[Difference]:
    return [*comparison.differences, *(surplus.difference for surplus in surpluses if not comparison.uncompared)]


def _what_both_saw(*comparisons: Comparison) -> Callable[[Difference], bool]:
    """Past a changed status or an uncompared body, one side's silence is no agreement."""
    if any(comparison.uncompared for comparison in comparisons):
        return _nothing
    if any(one.comparator == "status" for comparison in comparisons for one in comparison.differences):
        return lambda difference: difference.comparator == "status"
    return lambda difference: True


def _nothing(difference: Difference) -> bool:
    return False


def _trace_origins(pairs: list[Pair]) -> None:
    """Names for each pair the deepest pool that was asked the same and did something else."""
    below: defaultdict[Node | None, list[tuple[int, str]]] = defaultdict(list)
    asked_otherwise: dict[Node, Node] = {}
    for pair in pairs:
        caller = pair.base.parent
        if caller and any(one.part == "request" and one.comparator != "calls" for one in pair.suspects):
            asked_otherwise[pair.base] = asked_otherwise.get(caller, caller)
    for pair in reversed(pairs):
        node = pair.base
        source = asked_otherwise.get(node, node)
        found = below[node] if source is node else []
        if pair.suspects:
            found = found or [(source.depth, source.record.pool)]
            pair.origin = max(found)[1]
        below[node.parent] += found
