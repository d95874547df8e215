"""Adds the compared pairs of a unit to a summary."""

import hashlib
from collections.abc import Sequence

import msgspec

from neo.batch.bounded import clip, json_safe, stable_hash
from neo.batch.pairing.call_tree import has_failed, outcome_of
from neo.batch.pairing.compare_id import IdComparison, Pair
from neo.batch.pairing.control_outcome import (
    POTENTIAL_ISSUE,
    CheckedDifference,
    ControlOutcome,
)
from neo.batch.pairing.divergence import Divergence, explanation_of, reach_of
from neo.batch.pairing.mode_signs import Sign, has_credentials, signs_of
from neo.batch.pairing.sandbox.compare_calls import will_recur
from neo.batch.pairing.sandbox.made_calls import is_call_record
from neo.batch.pairing.turned_away import unexplained_redirect
from neo.batch.sample_request import sample_request
from neo.batch.severity import SEVERITIES, severity_of_difference
from neo.batch.summary.difference_stats import (
    MAX_EXAMPLES_PER_FINDING,
    DifferenceKey,
    DifferenceStats,
    add_example_id,
    difference_key,
)
from neo.batch.summary.dimensions import dimensions_of
from neo.batch.summary.seen_swaps import SeenSwaps
from neo.batch.summary.tables import (
    AwaitingTestKey,
    CountWithNames,
    PairStatus,
    Summary,
    UseCaseCount,
    UseCaseKey,
    total_of,
)
from neo.batch.summary.traits import SharedTraits, traits_of
from neo.mask_token import TOKEN
from neo.place import Place
from neo.record import Record
from neo.routes import query_keys, target_of
from neo.rules.coverage import CoverageRules

_REDIRECT_HASHES = 1024
_READ_FROM = "N+1 made a read that N did not. Its answer is from after N's commit, so N+1 may have seen other data"
_MAPPED = "N+1 issued its own cookies, tokens or ids, and they were compared as equal to those of N"


class SummaryBuilder:
    """Builds a summary. Ids must come in ascending order, because the first ones become the examples."""

    def __init__(self, coverage: CoverageRules, has_control: bool) -> None:
        self.summary = Summary()
        self._coverage = coverage
        self._has_control = has_control

    def add_deployments(self, records: Sequence[Record]) -> None:
        for record in records:
            if is_call_record(record):
                self.summary.call_pools.add(record.pool)
                continue
            # An entry that stores a copy's reply itself names its own host, not the one that answered.
            host = None if record.role == "entry" and record.side != "BASE" else record.host
            self._add_deployment_name(record, "hosts", host)
            self._add_deployment_name(record, "builds", record.build)
            if record.target:
                targets = self.summary.deployments.setdefault((record.pool, "NEW", "targets"), CountWithNames())
                targets.add(record.target)

    def add_pairs(
        self, comparison: IdComparison, pairs: Sequence[Pair], interval: int, earlier: Sequence[Divergence] = ()
    ) -> None:
        """`earlier` are the divergences of the id's visit before this step."""
        counted: set[DifferenceKey] = set()
        for pair in pairs:
            if pair is comparison.pairs[0]:
                self._add_signs(comparison)
            self._add_pair(pair, interval, counted)
            self._add_credentials(pair, comparison.pairs[0].base.record)
            if pair.new.record.mapped_values:
                self.summary.add_blind_spot("mapped", _MAPPED, comparison.pairs[0].base.record.pool, pair.route)
            if earlier:
                self._add_consequences(pair, earlier)
            if pair is comparison.pairs[0]:
                self._add_entry(pair)
                self._add_step(pair)
                if comparison.control_runs_new_build:
                    cause = "the control names the build of N+1, so it was not used"
                    self.summary.add_blind_spot("noisy", cause, pair.base.record.pool, None)

    def _add_deployment_name(self, record: Record, what: str, name: str | None) -> None:
        key = (record.pool, record.side, what)
        if key not in self.summary.deployments:
            self.summary.deployments[key] = CountWithNames()
        self.summary.deployments[key].add(name and clip(name, 200))

    def _add_signs(self, comparison: IdComparison) -> None:
        pair, control = comparison.pairs[0], comparison.trees.get("CONTROL")
        signs = list(signs_of(pair, control.root.record if control else None))
        route = self.summary.route_counts(pair.base.record.pool, pair.route)
        route.signs.update(signs)
        if Sign.FAILED_ALONE in signs:
            route.failed_alone_id = pair.base.record.id
            if self._has_control:  # The control would excuse it as noise, so the warning takes its place.
                pair.checked = [one for one in pair.checked if one.difference.comparator != "status"]

    def _add_credentials(self, pair: Pair, entry: Record) -> None:
        suspects = [checked for checked in pair.checked if checked.outcome in POTENTIAL_ISSUE]
        for checked in suspects if suspects and has_credentials(entry) else ():
            key = difference_key(pair.base.record.pool, pair.route, checked)
            self.summary.differences[key].with_credentials[entry.pool] += 1

    def _add_step(self, pair: Pair) -> None:
        base = pair.base.record
        if base.visit is None or base.step is None:
            return
        self.summary.entries[base.pool, "in_visit"] += 1
        for checked in pair.checked:
            if reach := reach_of(pair, checked):
                key = difference_key(base.pool, pair.route, checked)
                self.summary.divergences.setdefault((base.step, base.visit, reach, key.fingerprint), key)

    def _add_consequences(self, pair: Pair, earlier: Sequence[Divergence]) -> None:
        for checked in pair.checked:
            if checked.outcome in POTENTIAL_ISSUE and (divergence := explanation_of(checked.difference, earlier)):
                key = difference_key(pair.base.record.pool, pair.route, checked)
                self.summary.differences[key].follows[divergence.fingerprint] += 1

    def _add_entry(self, pair: Pair) -> None:
        base, new, entries = pair.base.record, pair.new.record, self.summary.entries
        entries[base.pool, "pairs"] += 1
        entries[base.pool, "both_failed"] += has_failed(base) and has_failed(new)
        entries[base.pool, "both_errors"] += _is_error(base) and _is_error(new)
        entries[base.pool, "replayed"] += base.role == "entry" and base.target is None
        entries[base.pool, "same_build"] += bool(base.build) and base.build == new.build
        if address := unexplained_redirect(base, new):
            self.summary.redirects[base.pool, stable_hash(address) % _REDIRECT_HASHES] += 1
        dimensions = tuple(dimensions_of(base.request, self._coverage).items())
        key = UseCaseKey(base.pool, pair.route, outcome_of(base), tuple(query_keys(base.request)), dimensions)
        if key not in self.summary.use_cases:
            self.summary.use_cases[key] = UseCaseCount(0, base.id, sample_request(base.request))
        self.summary.use_cases[key].pairs += 1

    def _add_pair(self, pair: Pair, interval: int, counted: set[DifferenceKey]) -> None:
        summary, base, new = self.summary, pair.base.record, pair.new.record
        pool, traits = base.pool, traits_of(*pair.parsed, pair.route)
        route = summary.route_counts(pool, pair.route)
        route.pairs += 1
        route.with_control += pair.has_control
        route.base_statuses[outcome_of(base)] += 1
        # What N+1 answers after a call that got no answer is not its own doing.
        route.new_statuses["diverged" if pair.calls and not pair.calls.has_reply else outcome_of(new)] += 1
        was_compared = _have_same_status(base, new) and not pair.uncompared
        (route.traits if was_compared else route.traits_of_uncompared).add(traits)
        # The time to an error page says nothing about the time to the real one.
        # In the sandbox, N+1 waits for no database.
        is_timed = _have_same_status(base, new) and not base.sandbox
        if base.duration_ms is not None and new.duration_ms is not None and is_timed:
            route.timings.add(base.duration_ms, new.duration_ms)
            route.slowest = max(route.slowest, (new.duration_ms - base.duration_ms, base.id))

        all_stats = [self._add_difference(pair, checked, counted) for checked in pair.checked]
        if suspects := [stats for stats in all_stats if stats.may_be_issue]:
            shared_traits = SharedTraits.of(traits)
            for stats in suspects:
                stats.add_circumstances(shared_traits, pair.origin)
                stats.urls.add(traits.url, base.id)
        # Taking the key from the stats lets all entries of `awaiting_test` share one key object.
        potential_issues = [stats.key for stats in suspects if stats.key.outcome in POTENTIAL_ISSUE]
        summary.control_differences.update(difference_key(pool, pair.route, one) for one in pair.control_checked)
        self._add_blind_spots(pair)

        summary.counts[pool, interval, "pairs"] += 1
        status = _status_without_issue(pair)
        if not potential_issues:
            for stats in suspects:
                stats.excused_pairs[interval, status] += 1
        if potential_issues and (self._has_control or all(key.role for key in potential_issues)):
            summary.awaiting_test[
                AwaitingTestKey(pool, pair.route, interval, status, tuple(sorted(potential_issues)))
            ] += 1
        else:
            status = "issue" if potential_issues else status
            summary.counts[pool, interval, total_of(status)] += 1
            route.pair_statuses[status] += 1

    def _add_blind_spots(self, pair: Pair) -> None:
        pool = pair.base.record.pool
        if pair.uncompared:
            self.summary.add_blind_spot("uncompared", pair.uncompared, pool, pair.route)
            self.summary.route_counts(pool, pair.route).recurring += will_recur(pair.uncompared)
        if pair.calls and pair.calls.was_read_from:
            self.summary.add_blind_spot("read_from", _READ_FROM, pool, pair.route)
        counted: set[tuple[str, str]] = set()
        for spot in pair.blind_spots:
            where = json_safe(f"{pair.route}\t{spot.path or ''}", 300)
            is_first = (spot.kind, spot.cause) not in counted
            self.summary.add_blind_spot(spot.kind, json_safe(spot.cause, 300), pool, where, count=int(is_first))
            counted.add((spot.kind, spot.cause))

    def _add_difference(self, pair: Pair, checked: CheckedDifference, counted: set[DifferenceKey]) -> DifferenceStats:
        """`counted` holds the keys that an earlier pair of the same id has added."""
        mirror_id, difference = pair.base.record.id, checked.difference
        key = difference_key(pair.base.record.pool, pair.route, checked)
        severity = SEVERITIES.index(severity_of_difference(difference))
        if (stats := self.summary.differences.get(key)) is None:
            place = Place(difference.place.steps, label=difference.place.label)
            path = json_safe(difference.path, 1000)
            without_values = msgspec.structs.replace(
                difference, base=None, new=None, location="", path=path, place=place, pieces=(), digest="", alias=None
            )
            stats = self.summary.differences[key] = DifferenceStats(key, without_values, severity)
        stats.merge_place(difference.place)
        stats.pairs += 1
        stats.read_from += bool(pair.calls and pair.calls.was_read_from)
        stats.add_changes(checked)
        if checked.opaque:
            stats.add_swaps(SeenSwaps.of(checked.opaque, mirror_id))
        stats.severity = min(stats.severity, severity)
        if key not in counted:
            counted.add(key)
            stats.checksum += int.from_bytes(hashlib.blake2b(mirror_id.encode(), digest_size=8).digest())
            if len(stats.ids_by_values) < MAX_EXAMPLES_PER_FINDING:
                # Mask tokens differ from id to id, so they must not make two examples distinct.
                values = stable_hash(TOKEN.sub("", repr((difference.base, difference.new))))
                target = stable_hash(TOKEN.sub("", target_of(pair.base.record.request)))
                add_example_id(stats.ids_by_values, (values, 0), mirror_id)
                add_example_id(stats.ids_by_request, (values, target), mirror_id)
        if isinstance(checked.rule, int):
            self.summary.used_rules.add(checked.rule)
        return stats


def _is_error(record: Record) -> bool:
    return record.response is None or record.response.status >= 400


def _have_same_status(base: Record, new: Record) -> bool:
    return base.response is not None and new.response is not None and base.response.status == new.response.status


def _status_without_issue(pair: Pair) -> PairStatus:
    if pair.gap:
        return pair.gap
    if any(checked.outcome is ControlOutcome.ACCEPTED for checked in pair.checked):
        return "accepted"
    return "noise" if pair.checked else "identical"
