"""Sending each saved request to every build at once, and storing what they answer."""

import asyncio
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice

from neo.errors import NeoError
from neo.files import MEGABYTE
from neo.http.body_buffer import Capture
from neo.http.heads import values
from neo.http.tag import copy_tag, is_stored_by, with_tag, with_tracking
from neo.http.target import Target
from neo.masking import Masker, MaskKey
from neo.mirror_id import new_id
from neo.record import FORMAT, Record, Side
from neo.replay.outgoing import Outgoing
from neo.replay.pace import Pace
from neo.rules import Rules
from neo.sources.saved_request import SavedRequest
from neo.sources.skipped import Skipped
from neo.sources.source import Source
from neo.storage import Store, write_records
from neo.wire.client import Client
from neo.wire.tls import trusting_environment

_BATCH_BYTES = 16 * MEGABYTE
_BATCH_SECONDS = 10


@dataclass(frozen=True, kw_only=True)
class Replay:
    source: Source
    targets: dict[Side, Target]
    store: Store
    pool: str
    outgoing: Outgoing
    pace: Pace
    concurrency: int
    limit: int | None
    rules: Rules
    secret: bytes | None
    tracking_header: bytes


@dataclass
class Tally:
    planned: int
    skipped: Skipped
    sent: int = 0
    failures: Counter[tuple[Side, str]] = field(default_factory=Counter)


def replay(plan: Replay, on_progress: Callable[[int, int], None]) -> Tally:
    """Ctrl-C or SIGTERM ends it early, with all that was sent stored."""
    # A first pass finds what is wrong with the source before anything is sent.
    tally = Tally(0, Skipped())
    for saved in _requests(plan, tally.skipped):
        if plan.pace.speed and saved.at is None:
            raise NeoError(f"--speed needs the time of each request, and {saved.place} has none: use --rate")
        tally.planned += 1
    if not tally.planned:
        raise NeoError("; ".join([f"{plan.source.address} holds no request to send", *tally.skipped.lines()]))
    plan.store.check(write=True)
    asyncio.run(_Run(plan, tally, on_progress).send_all())
    return tally


def _requests(plan: Replay, skipped: Skipped) -> Iterator[SavedRequest]:
    def is_sent(saved: SavedRequest) -> bool:
        if cause := plan.outgoing.why_not(saved):
            skipped.add(saved.place, cause)
        return cause is None

    return islice(filter(is_sent, plan.source.requests(skipped)), plan.limit)


class _Run:
    def __init__(self, plan: Replay, tally: Tally, on_progress: Callable[[int, int], None]) -> None:
        self._plan = plan
        self._tally = tally
        self._on_progress = on_progress
        self._key = MaskKey.from_secret(plan.secret)
        self._masker = Masker(plan.rules.mask, self._key)
        self._client = Client(trusting_environment())
        self._unstored: list[Record] = []
        self._unstored_bytes = 0

    async def send_all(self) -> None:
        in_flight: set[asyncio.Task[None]] = set()
        starting = asyncio.create_task(self._start_each(in_flight))
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, starting.cancel)
        await asyncio.wait([starting])
        await asyncio.gather(*in_flight)
        self._client.close()
        if not starting.cancelled():
            starting.result()
        self._store()

    async def _start_each(self, in_flight: set[asyncio.Task[None]]) -> None:
        async def wait_for(most: int) -> None:
            while len(in_flight) > most:
                done, _ = await asyncio.wait(in_flight, return_when=asyncio.FIRST_COMPLETED)
                in_flight.difference_update(done)
                await asyncio.gather(*done)

        stored_at = time.monotonic()
        for saved in islice(_requests(self._plan, Skipped()), self._tally.planned):
            await wait_for(self._plan.concurrency - 1)
            if self._unstored_bytes > _BATCH_BYTES or time.monotonic() - stored_at > _BATCH_SECONDS:
                # Masking and writing block the loop, which would count as the latency of requests in flight.
                await wait_for(0)
                self._store()
                stored_at = time.monotonic()
            now = time.monotonic()
            await asyncio.sleep(self._plan.pace.due(saved.at, now) - now)
            in_flight.add(asyncio.create_task(self._send_to_all(saved)))

    async def _send_to_all(self, saved: SavedRequest) -> None:
        mirror_id = new_id(time.time(), self._plan.secret)
        # Taking turns at going first keeps the order out of the paired latency.
        sides = list(self._plan.targets)[:: 1 if self._tally.sent % 2 else -1]
        await asyncio.gather(*(self._send(saved, mirror_id, side) for side in sides))
        self._tally.sent += 1
        self._on_progress(self._tally.sent, self._tally.planned)

    async def _send(self, saved: SavedRequest, mirror_id: str, side: Side) -> None:
        plan, rules, target = self._plan, self._plan.rules.mirror, self._plan.targets[side]
        tag = copy_tag(mirror_id, side, plan.pool)
        head = plan.outgoing.head(saved, target)
        headers = with_tag(head.headers, tag)
        head = head._replace(headers=headers if side == "BASE" else with_tracking(headers, plan.tracking_header))
        upload, download = (
            Capture(int(rules.capture_limit_mb * MEGABYTE), lambda: self._key.body_digest(mirror_id)) for _ in range(2)
        )
        upload.add(saved.body)
        started_at = datetime.now(UTC)
        reply = await self._client.send(target, head, saved.body, capture=download, timeout=rules.timeout_seconds)
        reply_headers = reply.head.headers if reply.head else ()
        if reply.error:
            self._tally.failures[side, reply.error] += 1
        elif is_stored_by(reply_headers, plan.pool):
            return
        builds = values(reply_headers, rules.build_header.strip().lower().encode()) if rules.build_header else []
        self._unstored_bytes += upload.length + download.length
        self._unstored.append(
            Record(
                format=FORMAT,
                id=mirror_id,
                side=side,
                pool=plan.pool,
                host=target.authority,
                started_at=started_at,
                duration_ms=reply.duration_ms,
                request=upload.as_request(head, target.scheme),
                response=reply.response,
                error=reply.error,
                failure=reply.failure,
                build=builds[0].decode(errors="replace") if builds else None,
                exchange=tag.parent,
                role="entry",
            )
        )

    def _store(self) -> None:
        records, self._unstored, self._unstored_bytes = self._unstored, [], 0
        write_records(self._plan.store, map(self._masker.mask, records))
