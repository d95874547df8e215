"""Finds the stored requests behind a cause or a mirror id, with the earlier steps of their visits."""

import math
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from itertools import chain, groupby, zip_longest
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from neo.causes import causes_of
from neo.delta import Delta, Finding, read_delta
from neo.errors import NeoError
from neo.mirror_id import minute_of
from neo.record import SIDES, Record
from neo.replay.other_causes import accept_other_causes
from neo.rules.judging import AcceptRule
from neo.sources.store import DAMAGED_SEGMENT, is_downstream_call
from neo.storage import DamagedSegment, Store, find_records, list_segments, read_segment
from neo.text.formatting import count

_MAX_IDS_OF_A_CAUSE = 100
_CHANCE_TO_MISS = 0.01
_LONGEST_VISIT = timedelta(hours=12)


class Choice(NamedTuple):
    ids: Sequence[str]
    needed_pairs: int = 1
    """Fewer clean pairs than this may miss the cause by chance."""
    shows_in_replies: bool = True
    """False for a cause that lies only in the builds' queries or downstream calls."""
    other_causes: Sequence[AcceptRule] = ()
    """These rules keep the delta's other causes out of the verdict."""


def choose_cause(delta_file: Path, name: str) -> Choice:
    """`name` is the id of a cause, or a fingerprint."""
    delta = read_delta(delta_file)
    if not (findings := _findings_of_cause(delta, name := name.strip().lower())):
        raise NeoError(f'{delta_file} has no cause or finding "{name}": give an id that its report shows')
    if not (ids := ids_showing(findings)):
        raise NeoError(f"{delta_file} names no request of {name}: compare a shorter window, which has more examples")
    in_replies = [each for each in findings if each.shows_in_replies(delta.entry_pools)]
    needed_pairs = _pairs_to_show(in_replies) if in_replies else 1
    return Choice(ids, needed_pairs, bool(in_replies), list(accept_other_causes(delta, name, findings)))


def _findings_of_cause(delta: Delta, name: str) -> list[Finding]:
    findings = [each for each in (*delta.findings, *delta.unconfirmed) if name in each.fingerprints]
    if cause := next((each for each in causes_of(delta) if each.id == name), None):
        wanted = set(cause.fingerprints)
        findings = [each for each in delta.findings if each.status == cause.status and each.fingerprint in wanted]
    return [each for each in findings if each.status != "noise"] or findings


def ids_showing(findings: Iterable[Finding]) -> list[str]:
    """Return the ids of the examples, and one for each listed URL. The findings take turns, so that each has some."""
    lists = [
        [one.id for one in each.examples] + [url.id for url in (each.trigger.affected if each.trigger else ())]
        for each in findings
    ]
    return list(dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*lists)))))[:_MAX_IDS_OF_A_CAUSE]


def _pairs_to_show(findings: Sequence[Finding]) -> int:
    """Return in how many pairs the most frequent of the findings would show with a chance of 99%."""
    rate = max(map(_rate, findings))
    return 1 if rate >= 1 else math.ceil(math.log(_CHANCE_TO_MISS) / math.log1p(-rate))


def _rate(finding: Finding) -> float:
    """If each URL was seen once, only the share of its routes says how often the same request would show it."""
    if finding.trigger is None or not finding.pairs:
        return 1
    if repeated := [url for url in finding.trigger.affected if url.pairs and (url.total or 0) > 1]:
        return sum(url.pairs for url in repeated) / sum(url.total or 0 for url in repeated)
    return finding.pairs / max(finding.pairs, finding.trigger.compared)


def select_records(store: Store, ids: Sequence[str], skip: Callable[[str, str], None]) -> list[Record]:
    """Return each id's request as it entered the system. A visit's steps stand together, in their order.

    `skip` is called with the place and the cause of each gap.
    """
    store.check()
    damaged: list[DamagedSegment] = []
    chosen = {}
    for mirror_id in ids:
        if records := [record for record in find_records(store, mirror_id, damaged) if not record.left_out]:
            entry = min(records, key=lambda one: (bool(one.parent), is_downstream_call(one), SIDES.index(one.side)))
            chosen[entry.id] = entry
        else:
            skip(mirror_id, "not in this store: it may be pruned, or the id may be from another")
    in_order = sorted(chosen.values(), key=lambda record: (record.step or 0, record.id))
    last_steps = {record.visit or record.id: record for record in in_order}
    earlier = _earlier_steps(store, [record for record in last_steps.values() if record.visit], damaged)
    selected = []
    for last in sorted(last_steps.values(), key=attrgetter("id")):
        steps = earlier.get(last.visit or "", {})
        if last.visit and (missing := (last.step or 1) - 1 - len(steps)):
            skip(f"the visit of {last.id}", f"the store lacks {count(missing, 'earlier step')}")
        selected += [*(steps[step] for step in sorted(steps)), last]
    for key in dict.fromkeys(segment.key for segment in damaged):
        skip(key, DAMAGED_SEGMENT)
    return selected


def _earlier_steps(store: Store, lasts: list[Record], damaged: list[DamagedSegment]) -> dict[str, dict[int, Record]]:
    """Read backwards, and only the minutes in which a visit that still lacks a step may have had it."""
    found: dict[str, dict[int, Record]] = {last.visit or "": {} for last in lasts}
    if not lasts:
        return found
    minutes = [minute_of(last.id) for last in lasts]
    segments = list_segments(store, min(minutes) - _LONGEST_VISIT, max(minutes) + timedelta(minutes=1))
    for minute, same_minute in groupby(reversed(segments), key=attrgetter("minute")):
        wanted = {
            (last.pool, last.visit): last.step or 1
            for last, ended in zip(lasts, minutes, strict=True)
            if minute <= ended and len(found[last.visit or ""]) < (last.step or 1) - 1
        }
        pools = {pool for pool, _ in wanted}
        for segment in (each for each in same_minute if each.side == "BASE" and each.pool in pools):
            try:
                for record in read_segment(store, segment):
                    if record.visit and record.step and record.step < wanted.get((record.pool, record.visit), 0):
                        found[record.visit][record.step] = record
            except DamagedSegment as error:
                damaged.append(error)
    return found
