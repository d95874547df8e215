"""Sending the copies, within limits, and storing the replies that no recorder stores."""

import asyncio
import logging
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from neo.capture import metrics
from neo.capture.exchange import Exchange
from neo.capture.filters import with_copy_rules
from neo.capture.sampling import Breaker
from neo.errors import NeoError
from neo.files import MEGABYTE
from neo.http.heads import RequestHead
from neo.http.tag import copy_tag, is_stored_by, with_tag, with_tracking
from neo.http.target import Target
from neo.record import Side
from neo.rules.mirror import MirrorRules
from neo.wire.client import Client, Reply
from neo.wire.tls import trusting

if TYPE_CHECKING:
    from neo.mirroring.runtime import Mirror

log = logging.getLogger(__name__)

_LONGER_THAN_N_BY = 32 * MEGABYTE


class Copier:
    def __init__(self, mirror: "Mirror") -> None:
        self._mirror = mirror
        self._client = Client()
        self._ca_file: Path | None = None
        self._breakers: defaultdict[Target, Breaker] = defaultdict(Breaker)
        self._copies: dict[asyncio.Task[None], Exchange] = {}
        self._in_flight: dict[Side, int] = {"NEW": 0, "CONTROL": 0}

    def trust(self, ca_file: Path | None) -> None:
        if ca_file or self._ca_file:
            try:
                self._client.trust(trusting(ca_file))
                self._ca_file = ca_file
            except NeoError as error:
                log.error("%s", error)

    def has_room(self, side: Side, rules: MirrorRules) -> bool:
        """Each side has the cap to itself, so that a hung control cannot crowd out N+1."""
        return self._in_flight[side] < rules.max_in_flight

    def choose(self, targets: Sequence[Target], mirror_id: str) -> Target | None:
        """By the id's random digits, among the targets that are not being spared."""
        now = time.monotonic()
        ready = [target for target in targets if self._breakers[target].allows(now)]
        if not ready:
            return None
        target = ready[int(mirror_id[20:23] + mirror_id[24:28], 16) % len(ready)]
        self._breakers[target].note_copy(now)
        return target

    def send(self, exchange: Exchange) -> None:
        """Starts the copies of a request that has arrived in full, and returns at once."""
        assert exchange.target
        rules, row = exchange.setup.rules.mirror, self._mirror.row
        if not self.has_room("NEW", rules):
            exchange.drop("in_flight_cap")
            return
        self._start(exchange, "NEW", exchange.target)
        exchange.awaits_copy = False
        row.add(metrics.SENT)
        if controls := exchange.setup.settings.controls:
            has_room = self.has_room("CONTROL", rules)
            if has_room and (control := self.choose(controls, exchange.tag.id)):
                self._start(exchange, "CONTROL", control)
                row.add(metrics.CONTROLS_SENT)
            else:
                cause = "breaker_open" if has_room else "in_flight_cap"
                row.add(metrics.CONTROLS_UNSENT, cause)
                self._mirror.outbox.note_loss(cause, "CONTROL")

    def recall(self, exchange: Exchange, cause: str) -> None:
        for task, copied in self._copies.items():
            if copied is exchange:
                task.cancel(cause)

    async def close(self, timeout: float) -> None:
        if self._copies:
            await asyncio.wait(self._copies, timeout=timeout)
        for task in self._copies:
            task.cancel("shutdown")
        await asyncio.gather(*self._copies, return_exceptions=True)
        self._client.close()

    def _start(self, exchange: Exchange, side: Side, target: Target) -> None:
        def finish(task: asyncio.Task[None]) -> None:
            del self._copies[task]
            self._in_flight[side] -= 1
            self._mirror.row.set(metrics.IN_FLIGHT, len(self._copies))
            exchange.release_upload()
            try:
                task.result()
            except asyncio.CancelledError as recalled:
                self._drop_record(recalled.args[0] if recalled.args else "shutdown", side)
            except Exception as error:
                self._mirror.note_bug(error)
                self._drop_record("addon_error", side)

        task = asyncio.create_task(self._copy(exchange, side, target))
        task.add_done_callback(finish)
        self._copies[task] = exchange
        self._in_flight[side] += 1
        self._mirror.row.set(metrics.IN_FLIGHT, len(self._copies))
        exchange.hold_upload()

    async def _copy(self, exchange: Exchange, side: Side, target: Target) -> None:
        settings, rules = exchange.setup.settings, exchange.setup.rules.mirror
        tag = copy_tag(exchange.tag.id, side, settings.pool)
        headers = with_copy_rules(exchange.head.headers, rules, target.authority)
        head = exchange.head._replace(headers=with_tracking(with_tag(headers, tag), settings.tracking_header))
        capture = exchange.new_capture()
        try:
            reply = await self._client.send(
                target,
                head,
                exchange.upload_on_wire.whole or b"",
                capture=capture,
                timeout=rules.timeout_seconds,
                # A long download is no fault of N+1 while N is still sending its own.
                wait_longer=lambda: exchange.is_open and exchange.response_head is not None,
                longest_body=lambda: math.inf if exchange.is_open else 2 * exchange.download.length + _LONGER_THAN_N_BY,
            )
            if reply.out_of_sockets:
                self._drop_record("no_sockets", side)
                return
            self._judge(exchange, side, target, reply)
            if reply.failure or not (reply.head and is_stored_by(reply.head.headers, settings.pool)):
                self._store(exchange, side, head, reply)
        finally:
            capture.release()

    def _judge(self, exchange: Exchange, side: Side, target: Target, reply: Reply) -> None:
        if reply.failure and side == "NEW":
            self._mirror.row.add(metrics.FAILED, reply.failure)
        if reply.failure == "timeout" and exchange.is_open:
            return  # N has not answered either: a long poll.
        breaker = self._breakers[target]
        was_open = breaker.is_open
        breaker.note_outcome(failed=reply.failure is not None)
        if breaker.is_open and not was_open:
            log.warning("%s keeps failing (%s): it gets only trial copies until one is answered", target, reply.error)
        elif was_open and not breaker.is_open:
            log.info("%s answers again", target)

    def _store(self, exchange: Exchange, side: Side, head: RequestHead, reply: Reply) -> None:
        tag = copy_tag(exchange.tag.id, side, exchange.setup.settings.pool)
        record = exchange.record(
            tag._replace(parent=None),
            tag.parent,
            exchange.upload.as_request(head, exchange.scheme),
            reply.response,
            duration_ms=reply.duration_ms,
            failure=reply.failure,
            error=reply.error,
            build=exchange.build_named_in(reply.head),
        )
        self._mirror.outbox.put(record)
        self._mirror.row.add(metrics.CAPTURED)

    def _drop_record(self, cause: str, side: Side) -> None:
        self._mirror.row.add(metrics.CAPTURED)
        self._mirror.outbox.drop(cause, side)
