"""Sends the proxy's copies in the background, within the in-flight cap and each target's circuit breaker."""

import asyncio
import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence

from neo.capture import metrics
from neo.capture.circuit_breaker import CircuitBreaker
from neo.capture.copies import Copy, HttpClient, send_copy
from neo.capture.exchange import Exchange
from neo.capture.metrics import Counters
from neo.capture.sink import RecordSink, count_dropped_records
from neo.files import MEGABYTE
from neo.http.body_buffer import MemoryBudget
from neo.http.reply import Reply
from neo.http.target import Target
from neo.record import Record, Side

log = logging.getLogger(__name__)

_MAX_EXTRA_BODY_BYTES = 32 * MEGABYTE
"""A copy's reply counts as endless once it is this much longer than twice N's."""


class CopySender:
    def __init__(
        self,
        client: HttpClient,
        sink: RecordSink,
        counters: Counters,
        budget: MemoryBudget,
        on_bug: Callable[[Exception], None],
    ) -> None:
        self.in_flight: dict[Side, int] = {"NEW": 0, "CONTROL": 0}
        """Each side has its own cap, so that a control that hangs cannot stop the copies to N+1."""
        self._client = client
        self._sink = sink
        self._counters = counters
        self._budget = budget
        self._on_bug = on_bug
        self._breakers: defaultdict[Target, CircuitBreaker] = defaultdict(CircuitBreaker)
        self._tasks: dict[asyncio.Task[None], Exchange] = {}

    def paused_targets(self, now: float) -> frozenset[Target]:
        return frozenset([target for target, breaker in self._breakers.items() if not breaker.allows(now)])

    def pick_target(self, targets: Sequence[Target], mirror_id: str) -> Target:
        """Pick a target by the id's random digits. If the target has been failing, this copy tests it again."""
        target = self.target_for(targets, mirror_id)
        self._breakers[target].record_attempt(time.monotonic())
        return target

    @staticmethod
    def target_for(targets: Sequence[Target], mirror_id: str) -> Target:
        return targets[int(mirror_id[20:23] + mirror_id[24:28], 16) % len(targets)]

    def count_in_flight(self, side: Side, change: int) -> None:
        self.in_flight[side] += change
        self._counters.add(metrics.COPIES_IN_FLIGHT, count=change)

    def why_no_room(self, copy: Copy) -> str | None:
        """Return the cause for which a step's copy must be dropped, or None."""
        if self.in_flight[copy.side] >= copy.config.rules.max_in_flight:
            return "in_flight_cap"
        return None if self._breakers[copy.target].allows(time.monotonic()) else "breaker_open"

    def send_step(self, copy: Copy, base: Record) -> asyncio.Task[Record | None]:
        """Start the copy of a step that N has answered. The caller stores and counts its record."""

        async def send() -> Record | None:
            body = base.response and base.response.body_base64
            withheld = base.response and base.response.withheld
            most = 2 * (withheld.length if withheld else len(body or b"")) + _MAX_EXTRA_BODY_BYTES
            reply, record = await send_copy(self._client, copy, self._budget, max_body_bytes=lambda: most)
            if reply.out_of_sockets:
                return None
            if reply.failure and copy.side == "NEW":
                self._counters.add(metrics.COPIES_FAILED, reply.failure)
            self.update_breaker(copy.target, reply)
            return record

        self._breakers[copy.target].record_attempt(time.monotonic())
        self.count_in_flight(copy.side, 1)
        task = asyncio.create_task(send())
        task.add_done_callback(lambda _: self.count_in_flight(copy.side, -1))
        return task

    def send(self, exchange: Exchange) -> None:
        """Start the copies of a request that has arrived in full, and return at once."""
        assert exchange.target
        if self.in_flight["NEW"] >= exchange.config.rules.max_in_flight:
            exchange.drop("in_flight_cap")
            return
        self._start(exchange, exchange.make_copy("NEW", exchange.target))
        exchange.needs_copy = False
        self._counters.add(metrics.COPIES_SENT)
        if exchange.config.controls:
            self._send_to_control(exchange)

    def cancel(self, exchange: Exchange, cause: str) -> None:
        for task, its_exchange in self._tasks.items():
            if its_exchange is exchange:
                task.cancel(cause)

    async def close(self, timeout: float) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=timeout)
        for task in self._tasks:
            task.cancel("shutdown")
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _send_to_control(self, exchange: Exchange) -> None:
        has_room = self.in_flight["CONTROL"] < exchange.config.rules.max_in_flight
        paused = self.paused_targets(time.monotonic())
        controls = [control for control in exchange.config.controls if control not in paused]
        if has_room and controls:
            self._start(exchange, exchange.make_copy("CONTROL", self.pick_target(controls, exchange.tag.id)))
            self._counters.add(metrics.CONTROLS_SENT)
        else:
            cause = "breaker_open" if has_room else "in_flight_cap"
            self._counters.add(metrics.CONTROLS_DROPPED, cause)
            self._sink.put_loss(cause, "CONTROL")

    def _start(self, exchange: Exchange, copy: Copy) -> None:
        def on_done(task: asyncio.Task[None]) -> None:
            del self._tasks[task]
            self.count_in_flight(copy.side, -1)
            exchange.release_request_body()
            try:
                task.result()
            except asyncio.CancelledError as cancelled:
                self._drop_record(cancelled.args[0] if cancelled.args else "shutdown", copy.side)
            except Exception as error:
                self._on_bug(error)
                self._drop_record("addon_error", copy.side)

        task = asyncio.create_task(self._send_and_store(exchange, copy))
        task.add_done_callback(on_done)
        self._tasks[task] = exchange
        self.count_in_flight(copy.side, 1)

    async def _send_and_store(self, exchange: Exchange, copy: Copy) -> None:
        base = exchange.reply
        reply, record = await send_copy(
            self._client,
            copy,
            self._budget,
            # N+1 is not to blame for a long download while N is still sending the same one.
            extend_timeout=lambda: exchange.is_open and base.head is not None,
            max_body_bytes=lambda: math.inf if exchange.is_open else 2 * base.body.length + _MAX_EXTRA_BODY_BYTES,
        )
        if reply.out_of_sockets:
            self._drop_record("no_sockets", copy.side)
            return
        if reply.failure and copy.side == "NEW":
            self._counters.add(metrics.COPIES_FAILED, reply.failure)
        is_long_poll = reply.failure == "timeout" and exchange.is_open  # N has not answered either.
        if not is_long_poll:
            self.update_breaker(copy.target, reply)
        if record:
            self._sink.put(record)
            self._counters.add(metrics.RECORDS_CAPTURED)

    def update_breaker(self, target: Target, reply: Reply) -> None:
        breaker = self._breakers[target]
        was_open = breaker.is_open
        breaker.record_outcome(failed=reply.failure is not None)
        if breaker.is_open and not was_open:
            log.warning("%s keeps failing (%s): it gets only trial copies until one is answered", target, reply.error)
        elif was_open and not breaker.is_open:
            log.info("%s answers again", target)

    def _drop_record(self, cause: str, side: Side) -> None:
        self._counters.add(metrics.RECORDS_CAPTURED)
        count_dropped_records(self._sink, self._counters, cause, side)
