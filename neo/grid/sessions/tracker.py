"""How many sessions run where: from Redis when there is one and it answers, else from this instance alone.

Each instance always notes the sessions that it opened, and gives them back to a Redis that was away or lost them.
"""

import asyncio
import contextlib
import logging
import time
import uuid
from collections import Counter
from collections.abc import Coroutine, Iterator
from typing import Any

from neo.grid.configuration import Configuration
from neo.grid.metrics import Metrics
from neo.grid.quota import HUB_ID_LENGTH
from neo.grid.session_counts import Counts, Tally
from neo.grid.sessions.memory_registry import Ledger
from neo.grid.sessions.redis_registry import SharedLedger, StateDown
from neo.grid.webdriver.hub_client import HubClient

_RESERVED = "reserved-"
_RESERVATION_SECONDS = 15
"""Renewed while its hub is being asked, so it runs out only when its instance has died."""
_LEAST_BETWEEN_CHECKS, _MOST_BETWEEN_CHECKS = 5, 90
_CHECKS_AT_ONCE = 32
_MOST_UNSENT = 100_000

log = logging.getLogger(__name__)


class Occupancy:
    def __init__(
        self,
        configuration: Configuration,
        hubs: HubClient,
        metrics: Metrics,
        shared: SharedLedger | None,
        silence: float,
    ) -> None:
        self._configuration, self._hubs, self._metrics, self._silence = configuration, hubs, metrics, silence
        self._own = Ledger()
        self._shared = shared
        self._is_up: bool | None = None
        self._epoch = ""
        self._busy: Counter[str] = Counter()
        self._heard: set[str] = set()
        self._unsent_releases: set[str] = set()
        self._freed = asyncio.Event()
        self._errands: set[asyncio.Task[None]] = set()
        self._checks = asyncio.Semaphore(_CHECKS_AT_ONCE)

    @property
    def source(self) -> str:
        """Where the counts come from: `memory`, `shared`, or nowhere while the shared state is `down`."""
        return "memory" if self._shared is None else "shared" if self._is_up else "down"

    async def running(self) -> Counts | None:
        """None while the shared state is down."""
        if self._shared and self._is_up:
            with self._noticing_outage():
                return await self._shared.counts()
        return None if self._shared else self._own.counts

    async def best_known(self) -> Counts:
        running = await self.running()
        return dict(self._own.counts if running is None else running)

    def opened_here(self, tally: Tally) -> int:
        """Without the sessions that are only being asked for."""
        return sum(tally in entry.tallies and not key.startswith(_RESERVED) for key, entry in self._own.entries.items())

    async def reserve(self, tallies: tuple[Tally, ...], limits: Counts) -> str | None:
        """A place for one attempt, to be confirmed or released; None if a limit was reached meanwhile."""
        key = _RESERVED + uuid.uuid4().hex
        if self._shared and self._is_up:
            with self._noticing_outage():
                if not await self._shared.claim(key, tallies, limits, _RESERVATION_SECONDS, replaces=""):
                    return None
        return key if self._own.claim(key, tallies, {} if self._shared else limits) else None

    async def confirm(self, reservation: str, session_id: str, tallies: tuple[Tally, ...]) -> None:
        self._own.release(reservation)
        self._own.claim(session_id, tallies, {})
        if self._shared and self._is_up:
            with self._noticing_outage():
                await self._shared.claim(session_id, tallies, {}, self._silence, replaces=reservation)

    async def release(self, key: str) -> None:
        self._own.release(key)
        if self._shared:
            if len(self._unsent_releases) < _MOST_UNSENT:
                self._unsent_releases.add(key)
            if self._is_up:
                with self._noticing_outage():
                    await self._shared.release([key])
                    self._unsent_releases.discard(key)
        self._announce_room()

    def hear(self, key: str) -> None:
        self._heard.add(key)

    @contextlib.contextmanager
    def in_use(self, key: str) -> Iterator[None]:
        """Nothing expires during a command, however long that takes."""
        self._busy[key] += 1
        try:
            yield
        finally:
            self._heard.add(key)
            self._busy[key] -= 1
            if not self._busy[key]:
                del self._busy[key]

    async def wait_for_room(self, seconds: float) -> None:
        """Returns early when a place comes free here. One freed by another instance shows only by looking again."""
        self._check_silent_sessions()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._freed.wait()

    async def keep_up(self) -> None:
        """To be called every second."""
        heard, self._heard = self._heard | self._busy.keys(), set()
        self._own.touch(heard)
        forgotten = self._own.expire(self._silence)
        if self._shared is None:
            # Unknown to this instance, such a session may be alive through another, so it is left to its hub.
            self._note_expired(forgotten)
            return
        with self._noticing_outage():
            epoch = await self._shared.touch({key: self._lifetime(key) for key in heard})
            if not self._is_up or epoch != self._epoch:
                await self._rejoin(self._shared)
                self._epoch = epoch
            abandoned = [key for key in await self._shared.expire() if not key.startswith(_RESERVED)]
            self._note_expired(abandoned)
            for session_id in abandoned:
                self._own.release(session_id)
                if hub := self._configuration.hub_of(session_id):
                    self._start_errand(self._hubs.end_session(hub, session_id[HUB_ID_LENGTH:]))

    async def close(self) -> None:
        for errand in self._errands:
            errand.cancel()
        if self._shared:
            await self._shared.close()

    async def _rejoin(self, shared: SharedLedger) -> None:
        if self._epoch:
            await shared.reprieve(self._silence)  # Nobody could report a command meanwhile.
        # Sessions come and go during each of these steps, so they are repeated until nothing is left.
        restored: set[str] = set()
        while (missing := self._own.entries.keys() - restored) or self._unsent_releases:
            for key in missing:
                if entry := self._own.entries.get(key):
                    await shared.claim(key, entry.tallies, {}, self._lifetime(key), replaces="")
            restored |= missing
            ended = set(self._unsent_releases)
            await shared.release(ended)
            self._unsent_releases -= ended
        log.info("the shared state is up")
        self._is_up = True
        for key in restored:  # Some have ended through other instances.
            self._start_errand(self._check(key))

    def _check_silent_sessions(self) -> None:
        """Before anyone waits long: a session may have ended through another instance, or with its hub."""
        now = time.monotonic()
        for key, entry in self._own.entries.items():
            silence = 0 if key in self._heard or key in self._busy else now - entry.heard_at
            # Ever more seldom: to its hub a check is a command, and would keep an abandoned session alive.
            pause = min(max(silence / 2, _LEAST_BETWEEN_CHECKS), _MOST_BETWEEN_CHECKS)
            if silence > 1 and now - entry.checked_at > pause:
                entry.checked_at = float("inf")
                self._start_errand(self._check(key))

    async def _check(self, key: str) -> None:
        async with self._checks:
            hub = self._configuration.hub_of(key)
            if hub and await self._hubs.has_lost(hub, key[HUB_ID_LENGTH:]):
                await self.release(key)
            elif entry := self._own.entries.get(key):
                entry.checked_at = time.monotonic()

    def _lifetime(self, key: str) -> float:
        return _RESERVATION_SECONDS if key.startswith(_RESERVED) else self._silence

    def _note_expired(self, session_ids: list[str]) -> None:
        for session_id in session_ids:
            log.info("session %s expired after %g s without a command", session_id, self._silence)
            self._metrics.expired.inc()
            self._announce_room()

    def _announce_room(self) -> None:
        self._freed.set()
        self._freed = asyncio.Event()

    def _start_errand(self, errand: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(errand)
        self._errands.add(task)
        task.add_done_callback(self._errands.discard)

    @contextlib.contextmanager
    def _noticing_outage(self) -> Iterator[None]:
        try:
            yield
        except StateDown as error:
            if self._is_up is not False:
                log.error("the shared state is down, so sessions go by weight and without limits: %s", error)
            self._is_up = False
