"""Folding the inspected pairs of a unit into a summary."""

import hashlib
from collections.abc import Sequence

import msgspec

from neo.batch.bounded import clip, stable_hash, storable
from neo.batch.examples import sample_request
from neo.batch.pairing.call_tree import has_failed, outcome_of
from neo.batch.pairing.compare_id import Inspection, Pair
from neo.batch.pairing.control_outcome import BUILT_IN, SUSPECT, Observation, Standing
from neo.batch.severity import SEVERITIES, severity_of
from neo.batch.summary.dimensions import dimensions_of
from neo.batch.summary.tables import (
    EXAMPLES,
    Mark,
    Named,
    Rank,
    RouteCounts,
    Sighting,
    SightingKey,
    Summary,
    Undecided,
    UseCaseCount,
    UseCaseKey,
    keep_smallest,
    sighting_key,
)
from neo.batch.summary.traits import SharedTraits, traits_of
from neo.mask_token import TOKEN
from neo.record import Record
from neo.routes import query_keys, target_of
from neo.rules.coverage import CoverageRules


class Fold:
    """Takes ids in ascending order."""

    def __init__(self, coverage: CoverageRules, has_control: bool) -> None:
        self.summary = Summary()
        self._coverage = coverage
        self._has_control = has_control

    def add_deployments(self, records: Sequence[Record]) -> None:
        for record in records:
            # An entry that stores a copy's reply itself names its own host, not the one that answered.
            host = None if record.role == "entry" and record.side != "BASE" else record.host
            self._name(record, "hosts", host)
            self._name(record, "builds", record.build)
            if record.target:
                self.summary.deployments.setdefault((record.pool, "NEW", "targets"), Named()).add(record.target)

    def add_pairs(self, inspection: Inspection, pairs: Sequence[Pair], interval: int) -> None:
        counted: set[SightingKey] = set()
        for pair in pairs:
            self._add_pair(pair, interval, counted)
            if pair is inspection.pairs[0]:
                self._add_entry(pair)
                if inspection.wrong_control:
                    cause = "the control names the build of N+1, so it was not used"
                    self.summary.note_gap("noisy", cause, pair.base.record.pool, None)

    def _name(self, record: Record, what: str, name: str | None) -> None:
        key = (record.pool, record.side, what)
        if key not in self.summary.deployments:
            self.summary.deployments[key] = Named()
        self.summary.deployments[key].add(name and clip(name, 200))

    def _add_entry(self, pair: Pair) -> None:
        base, new, entries = pair.base.record, pair.new.record, self.summary.entries
        entries[base.pool, "pairs"] += 1
        entries[base.pool, "both_failed"] += has_failed(base) and has_failed(new)
        entries[base.pool, "both_errors"] += _is_error(base) and _is_error(new)
        entries[base.pool, "same_build"] += bool(base.build) and base.build == new.build
        dimensions = tuple(dimensions_of(base.request, self._coverage).items())
        key = UseCaseKey(base.pool, pair.route, outcome_of(base), tuple(query_keys(base.request)), dimensions)
        if key not in self.summary.use_cases:
            self.summary.use_cases[key] = UseCaseCount(0, base.id, sample_request(base.request))
        self.summary.use_cases[key].pairs += 1

    def _add_pair(self, pair: Pair, interval: int, counted: set[SightingKey]) -> None:
        summary, base, new = self.summary, pair.base.record, pair.new.record
        pool, traits = base.pool, traits_of(base, new)
        if (route := summary.routes.get((pool, pair.route))) is None:
            route = summary.routes[pool, pair.route] = RouteCounts()
        route.pairs += 1
        route.base_statuses[outcome_of(base)] += 1
        route.new_statuses[outcome_of(new)] += 1
        was_read = _answered_alike(base, new) and not pair.uncompared
        (route.traits if was_read else route.traits_of_unread).add(traits)
        # The time to an error page says nothing about the time to the real one.
        if base.duration_ms is not None and new.duration_ms is not None and _answered_alike(base, new):
            route.timings.add(base.duration_ms, new.duration_ms)
            route.slowest = max(route.slowest, (new.duration_ms - base.duration_ms, base.id))

        suspects = [seen for seen in pair.observations if seen.standing in SUSPECT]
        shared = SharedTraits.of(traits) if suspects else None
        for seen in pair.observations:
            self._add_sighting(pair, seen, shared if seen.standing in SUSPECT else None, counted)
        summary.control.update(sighting_key(pool, pair.route, seen) for seen in pair.of_control)
        if pair.uncompared:
            summary.note_gap("uncompared", pair.uncompared, pool, pair.route)
        places: dict[tuple[str, str], None] = {}
        for gap in pair.gaps:
            where = storable(f"{pair.route}\t{gap.path or ''}", 300)
            summary.note_gap(gap.kind, storable(gap.cause, 300), pool, where, count=(gap.kind, gap.cause) not in places)
            places[gap.kind, gap.cause] = None

        summary.counts[pool, interval, "pairs"] += 1
        rank = _rank_without_issue(pair)
        if suspects and self._has_control:
            marks = sorted(Mark(seen.fingerprint, seen.difference.shaped, seen.standing) for seen in suspects)
            summary.undecided[Undecided(pool, pair.route, interval, rank, tuple(marks))] += 1
        else:
            rank = "issue" if suspects else rank
            summary.counts[pool, interval, rank] += 1
            route.ranks[rank] += 1

    def _add_sighting(
        self, pair: Pair, seen: Observation, traits: SharedTraits | None, counted: set[SightingKey]
    ) -> None:
        mirror_id, difference = pair.base.record.id, seen.difference
        key = sighting_key(pair.base.record.pool, pair.route, seen)
        is_noise = seen.standing in BUILT_IN
        severity = SEVERITIES.index("low" if is_noise else severity_of(difference))
        if (sighting := self.summary.sightings.get(key)) is None:
            facts = msgspec.structs.replace(
                difference, base=None, new=None, location="", path=storable(difference.path, 1000)
            )
            sighting = self.summary.sightings[key] = Sighting(facts, severity, traits=traits)
        elif traits and sighting.traits:
            sighting.traits = sighting.traits.meet(traits)
        sighting.pairs += 1
        sighting.severity = min(sighting.severity, severity)
        if key not in counted:
            counted.add(key)
            sighting.checksum += int.from_bytes(hashlib.blake2b(mirror_id.encode(), digest_size=8).digest())
            if len(sighting.by_values) < EXAMPLES:
                # Tokens differ from id to id, which does not make two examples distinct.
                values = stable_hash(TOKEN.sub("", repr((difference.base, difference.new))))
                target = stable_hash(TOKEN.sub("", target_of(pair.base.record.request)))
                keep_smallest(sighting.by_values, (values, 0), mirror_id)
                keep_smallest(sighting.by_request, (values, target), mirror_id)
        if pair.origin and traits:
            sighting.origins[pair.origin] = sighting.origins.get(pair.origin, 0) + 1
        if isinstance(seen.detail, int):
            self.summary.used_rules.add(seen.detail)


def _is_error(record: Record) -> bool:
    return record.response is None or record.response.status >= 400


def _answered_alike(base: Record, new: Record) -> bool:
    return base.response is not None and new.response is not None and base.response.status == new.response.status


def _rank_without_issue(pair: Pair) -> Rank:
    if pair.uncompared:
        return "uncompared"
    if any(seen.standing is Standing.ACCEPTED for seen in pair.observations):
        return "accepted"
    return "noise" if pair.observations else "identical"
