"""Sends each saved request to every build at the same moment, and stores the replies."""

import asyncio
import signal
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice, takewhile

from msgspec import structs

from neo.capture.config import CaptureConfig
from neo.capture.copies import Copy, send_copy
from neo.files import MEGABYTE
from neo.masking import Learner, Masker
from neo.mirror_id import new_id
from neo.record import Record, Side
from neo.replay.fill import Lacking, is_turned_away
from neo.replay.journey import Journey
from neo.replay.pace import Pace
from neo.replay.plan import Replay, ReplayResult, count_requests, headers_without_value, requests_to_send
from neo.replay.stored import MAX_OPEN_VISITS
from neo.secret import MaskKey
from neo.sources.saved_request import SavedRequest
from neo.sources.skipped import Skipped
from neo.storage import write_places_once, write_records
from neo.wire.client import Client
from neo.wire.tls import tls_context_from_environment

_BATCH_BYTES = 16 * MEGABYTE
_BATCH_SECONDS = 10


class Replayer:
    """Making one reads the whole source, so that its errors are found before anything is sent."""

    def __init__(self, plan: Replay) -> None:
        self._plan = plan
        self._result = count_requests(plan)
        plan.store.check(write=True)
        key = MaskKey.from_secret(plan.secret)
        self._config = CaptureConfig(
            pool=plan.pool, host="", rules=plan.rules.mirror, key=key, tracking_header=plan.tracking_header
        )
        self._learner = Learner(Masker(plan.rules.mask, key, plan.places))
        self._client = Client(tls_context_from_environment())
        self._unstored: list[Record] = []
        self._unstored_bytes = 0
        self._journey_of = lru_cache(MAX_OPEN_VISITS)(lambda visit: Journey(plan.rules, self._config.key))
        self._on_progress: Callable[[int, int], None] = lambda done, total: None
        self._positions: dict[str, int] = {}
        """For the mirror id of each request that may be sent again, its position in the source."""
        self._reads_of = lru_cache(MAX_OPEN_VISITS)(lambda visit: list[str]())

    def send_source(self, on_progress: Callable[[int, int], None]) -> ReplayResult:
        """Ctrl-C or SIGTERM ends the replay early, and everything that was sent is still stored."""
        self._on_progress = on_progress
        asyncio.run(self._send_all(enumerate(self._source_requests())))
        return self._result

    def may_repeat(self, mirror_id: str) -> bool:
        return mirror_id in self._positions

    def repeatable_ids(self) -> list[str]:
        return list(self._positions)

    def send_again(self, ids: Sequence[str], deadline: float) -> int:
        """Send the safe requests of these ids as new pairs until the monotonic `deadline`, and return how many.

        Without a control, N is its own. In a visit it cannot be, since the two would share one session.
        """
        wanted = {self._positions[mirror_id] for mirror_id in ids}
        in_source = enumerate(islice(self._source_requests(), max(wanted) + 1))
        saved = {index: each for index, each in in_source if index in wanted and self._plan.outgoing.is_safe(each)}
        positions = (self._positions[mirror_id] for mirror_id in ids)
        requests = [(position, saved[position]) for position in positions if position in saved]
        targets = self._plan.targets
        if not self._plan.outgoing.visits:
            targets = {**targets, "CONTROL": targets.get("CONTROL", targets["BASE"])}
        self._plan = replace(self._plan, targets=targets, pace=Pace(self._plan.pace.rate))
        self._result, self._on_progress = ReplayResult(len(requests), Skipped()), lambda done, total: None
        if not asyncio.run(self._send_all(takewhile(lambda _: time.monotonic() < deadline, requests))):
            raise KeyboardInterrupt
        return self._result.sent

    def _source_requests(self) -> Iterator[SavedRequest]:
        return islice(requests_to_send(self._plan, Skipped()), self._result.planned)

    async def _send_all(self, requests: Iterable[tuple[int, SavedRequest]]) -> bool:
        """Return False if a signal ended it."""
        in_flight: set[asyncio.Task[None]] = set()
        starting = asyncio.create_task(self._start_each(requests, in_flight))
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, starting.cancel)
        await asyncio.wait([starting])
        await asyncio.gather(*in_flight)
        self._client.close()
        if not starting.cancelled():
            starting.result()
        self._store()
        self._learner.review()
        write_places_once(self._plan.store, self._learner.places, datetime.now(UTC))
        return not starting.cancelled()

    async def _start_each(
        self, requests: Iterable[tuple[int, SavedRequest]], in_flight: set[asyncio.Task[None]]
    ) -> None:
        async def wait_for(limit: int) -> None:
            while len(in_flight) > limit:
                done, _ = await asyncio.wait(in_flight, return_when=asyncio.FIRST_COMPLETED)
                in_flight.difference_update(done)
                await asyncio.gather(*done)

        stored_at = time.monotonic()
        for position, saved in requests:
            await wait_for(self._plan.concurrency - 1)
            if self._unstored_bytes > _BATCH_BYTES or time.monotonic() - stored_at > _BATCH_SECONDS:
                # Masking and writing block the loop, which would count as the latency of requests in flight.
                await wait_for(0)
                self._store()
                stored_at = time.monotonic()
            now = time.monotonic()
            await asyncio.sleep(self._plan.pace.next_send_time(saved.timestamp, now) - now)
            in_flight.add(asyncio.create_task(self._send_to_all(position, saved)))

    async def _send_to_all(self, position: int, saved: SavedRequest) -> None:
        mirror_id = new_id(time.time(), self._plan.secret)
        # The builds take turns at going first, so that the order does not bias their latency.
        sides = list(self._plan.targets)[:: 1 if self._result.sent % 2 else -1]
        journey = self._journey_of(saved.visit) if self._plan.outgoing.visits else None
        if self._plan.is_judged:  # Any other replay may be of any length, and must not grow with it.
            self._note_position(mirror_id, position, saved)
        saved = self._plan.fill.apply(saved, journey.issued_tokens if journey else ())
        sent = await asyncio.gather(*(self._send(saved, mirror_id, side, journey) for side in sides))
        records, lacking = [record for record, _ in sent if record], [lacking for _, lacking in sent]
        if is_turned_away(saved, records):
            lacking.append(Lacking(headers_without_value(self._plan, saved)))
        lacks_values = self._count_lacking(lacking) and self._plan.needs_values
        records = [structs.replace(each, recorded_status=saved.status, lacks_values=lacks_values) for each in records]
        if journey:
            was_followed = journey.left_at is None
            records = journey.follow(saved, records)
            if was_followed and journey.left_at:
                self._result.left_at.append(journey.left_at)
        self._unstored += records
        self._result.sent += 1
        self._on_progress(self._result.sent, self._result.planned)

    def _note_position(self, mirror_id: str, position: int, saved: SavedRequest) -> None:
        """After a write in its visit, a read is no longer the request that it was."""
        reads = self._reads_of(saved.visit) if self._plan.outgoing.visits else []
        if self._plan.outgoing.is_safe(saved):
            self._positions[mirror_id] = position
            reads.append(mirror_id)
        else:
            while reads:
                del self._positions[reads.pop()]

    def _count_lacking(self, sides: list[Lacking]) -> bool:
        names = sorted({name for side in sides for name in side.names})
        self._result.lacking.update(names)
        self._result.masked_headers.update(sorted({name for side in sides for name in side.dropped_headers}))
        self._result.masked_values += any(side.has_token for side in sides)
        return bool(names)

    async def _send(
        self, saved: SavedRequest, mirror_id: str, side: Side, journey: Journey | None
    ) -> tuple[Record | None, Lacking]:
        target = self._plan.targets[side]
        copy = Copy(
            config=replace(self._config, host=target.authority),
            mirror_id=mirror_id,
            side=side,
            target=target,
            head=self._plan.outgoing.build_head(saved, target),
            body=saved.body,
            wire_body=saved.body,
            scheme=target.scheme,
            started_at=datetime.now(UTC),
            recorded_target=target if side == "NEW" else None,
            in_visit=self._plan.is_judged,
        )
        copy = journey.rewrite(copy, saved) if journey else copy
        head, lacking = self._plan.fill.finish(self._plan.outgoing.without_given(saved), copy.head, copy.body)
        reply, record = await send_copy(self._client, replace(copy, head=head))
        if reply.error:
            self._result.failures[side, reply.error] += 1
        if record:
            self._unstored_bytes += len(saved.body) + reply.body.length
        return record, lacking

    def _store(self) -> None:
        records, self._unstored, self._unstored_bytes = self._unstored, [], 0
        write_records(self._plan.store, self._learner.finish_all(map(self._learner.study, records)))
