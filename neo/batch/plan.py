"""From a window to units of work: a minute of all pools, since one id's records span pools."""

import hashlib
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import msgspec

from neo.batch.pairing.missing_records import Source, lossy_sources, silent_sources
from neo.batch.window import SETTLING, WindowChoice, in_utc, minute_number
from neo.delta import Delta, Ledger, Window
from neo.loss import Loss
from neo.storage import Segment, Store, list_segments, read_losses

_MINUTE = timedelta(minutes=1)
_REMEMBERED = timedelta(days=1)
_HASH_BYTES = 6
_MOST_INTERVALS = 90
_INTERVAL_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120, 360, 720, 1440)
MOST_REMEMBERED = 500_000
SMALLEST_SHARE = 50_000
"""In stored bytes. Less is compared sooner than another worker starts."""


@dataclass(frozen=True)
class Unit:
    minute: datetime
    segments: tuple[Segment, ...]
    already_read: frozenset[str] = frozenset()
    """The keys that the previous delta has seen."""
    lossy: frozenset[Source] = frozenset()
    """The pools and sides whose recorders reported a loss around this minute."""
    latest: frozenset[Source] = frozenset()
    """Those of which the store holds something, but nothing after this minute."""
    silent: frozenset[Source] = frozenset()
    """Those of which it holds nothing from this minute on."""
    share: int = 0
    shares: int = 1

    @property
    def size(self) -> int:
        return max(1, sum(segment.size for segment in self.segments) // self.shares)


@dataclass(frozen=True)
class Span:
    """The times that decide how an id counts, as Unix time."""

    since: float
    until: float
    young: float
    """From here on, a missing record may still be on its way."""
    late_since: float
    """From here to `since`, an id counts only for what a late upload adds."""
    was_pending: float
    """From here to `since`, the previous delta did not yet call an id unpaired."""
    interval_minutes: int

    def interval_of(self, time: float) -> int:
        """What belongs to an earlier window is shown in the first interval."""
        return int(min(max(time, self.since), max(self.since, self.until - 0.001)) // (60 * self.interval_minutes))


@dataclass(frozen=True)
class Plan:
    window: Window
    span: Span
    units: list[Unit]
    losses: list[Loss]
    """Those that no earlier delta has reported."""
    ledger: Ledger
    previous: Delta | None
    forgotten: int
    """Segments of the last day that the ledger has no room for."""


def make_plan(store: Store, choice: WindowChoice, now: datetime) -> Plan:
    previous = choice.previous()
    since, until = choice.bounds(previous, now)
    before = previous.ledger if previous else None
    start = in_utc(before.since) if before else since
    segments = list_segments(store, start, until)
    if since is None or start is None:
        start = since = min((segment.minute for segment in segments), default=until or now)
    until = until or max((segment.minute + _MINUTE for segment in segments), default=now)
    losses = read_losses(store, start - _MINUTE, until + _MINUTE)
    own_losses = [loss for loss in losses if start - _MINUTE < loss.minute < until]
    was_pending = in_utc(before.settled) if before else since
    span = Span(
        since=since.timestamp(),
        until=until.timestamp(),
        young=(now - SETTLING).timestamp(),
        late_since=start.timestamp(),
        was_pending=was_pending.timestamp(),
        interval_minutes=_interval_minutes(until - since),
    )
    remembered = max(start, until - _REMEMBERED)
    forgotten = [segment for segment in segments[:-MOST_REMEMBERED] if segment.minute + _MINUTE > remembered]
    remembered = min(forgotten[-1].minute + _MINUTE, until) if forgotten else remembered
    ledger = Ledger(
        since=remembered,
        settled=max(min(until, now - SETTLING), was_pending),
        segments=_note_segments([segment for segment in segments if segment.minute + _MINUTE > remembered]),
        losses=_note_losses([loss for loss in own_losses if loss.minute + _MINUTE > remembered]),
    )
    units = _units(segments, losses, before, min(since, was_pending))
    return Plan(Window(since, until), span, units, _unreported(own_losses, before), ledger, previous, len(forgotten))


def split(units: list[Unit], workers: int) -> list[Unit]:
    """Shares of the minutes that would keep the other workers waiting, the largest first."""
    fair = max(sum(unit.size for unit in units) / workers, SMALLEST_SHARE)
    shares = [
        replace(unit, share=share, shares=count)
        for unit in units
        for count in [min(workers, math.ceil(unit.size / fair))]
        for share in range(count)
    ]
    return sorted(shares, key=lambda unit: -unit.size)


def _units(segments: list[Segment], losses: list[Loss], before: Ledger | None, unsettled: datetime) -> list[Unit]:
    by_minute: defaultdict[datetime, list[Segment]] = defaultdict(list)
    last_minute: dict[Source, datetime] = {}
    for segment in sorted(segments, key=lambda segment: (segment.minute, segment.key)):
        by_minute[segment.minute].append(segment)
        last_minute[segment.pool, segment.side] = segment.minute
    nearby: defaultdict[datetime, list[Loss]] = defaultdict(list)
    for loss in losses:
        for minute in (loss.minute - _MINUTE, loss.minute, loss.minute + _MINUTE):
            nearby[minute].append(loss)
    units = []
    for minute, of_minute in by_minute.items():
        noted = before.segments.get(minute_number(minute), b"") if before else b""
        hashes = {noted[at : at + _HASH_BYTES] for at in range(0, len(noted), _HASH_BYTES)}
        read = frozenset(segment.key for segment in of_minute if _short_hash(segment.key) in hashes)
        if len(read) < len(of_minute) or minute + _MINUTE > unsettled:
            latest = frozenset(source for source, last in last_minute.items() if last <= minute)
            silent = silent_sources({segment.pool for segment in of_minute}, last_minute, minute)
            units.append(Unit(minute, tuple(of_minute), read, lossy_sources(nearby[minute]), latest, silent))
    return units


def _note_segments(segments: list[Segment]) -> dict[int, bytes]:
    hashes: defaultdict[int, list[bytes]] = defaultdict(list)
    for segment in segments:
        hashes[minute_number(segment.minute)].append(_short_hash(segment.key))
    return {minute: b"".join(sorted(hashes[minute])) for minute in sorted(hashes)}


def _note_losses(losses: list[Loss]) -> dict[int, dict[str, int]]:
    counts: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for loss in losses:
        counts[minute_number(loss.minute)][_loss_name(loss)] += loss.count
    return {minute: dict(sorted(counts[minute].items())) for minute in sorted(counts)}


def _unreported(losses: list[Loss], before: Ledger | None) -> list[Loss]:
    reported = before.losses if before else {}
    return [
        msgspec.structs.replace(loss, count=count)
        for loss in losses
        if (count := loss.count - reported.get(minute_number(loss.minute), {}).get(_loss_name(loss), 0)) > 0
    ]


def _loss_name(loss: Loss) -> str:
    return _short_hash(repr((loss.pool, loss.host, loss.cause, loss.side, loss.by_choice))).hex()


def _short_hash(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="backslashreplace"), digest_size=_HASH_BYTES).digest()


def _interval_minutes(length: timedelta) -> int:
    least = length / _MINUTE / _MOST_INTERVALS
    return next((minutes for minutes in _INTERVAL_MINUTES if minutes >= least), 1440 * math.ceil(least / 1440))
