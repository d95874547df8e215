"""The captures that a worker waits for. They stay sealed, in memory, and count against its memory budget."""

import asyncio
import time
from typing import NamedTuple

from neo.http.body_buffer import MemoryBudget
from neo.sandbox.envelope import Capture, EnvelopeError, EnvelopeKey, Setback

_MAX_LOST_CAPTURE_BYTES = 4096
"""A lost capture holds no calls. So only small ones are parsed here, where production's traffic would wait for it."""


class _Awaited(NamedTuple):
    key: EnvelopeKey
    outcome: asyncio.Future[bytes | Setback]


class AwaitedCaptures:
    def __init__(self, budget: MemoryBudget) -> None:
        self.budget = budget
        self._awaited: dict[str, _Awaited] = {}

    def expect(self, mirror_id: str, key: EnvelopeKey) -> None:
        self._awaited[mirror_id] = _Awaited(key, asyncio.get_running_loop().create_future())

    def is_expected(self, mirror_id: str) -> bool:
        return mirror_id in self._awaited and not self._awaited[mirror_id].outcome.done()

    def deliver(self, mirror_id: str, sealed: bytes) -> None:
        """Other services see the id too. So an envelope that is not genuine is ignored, and the wait goes on."""
        if not self.is_expected(mirror_id):
            return
        key, outcome = self._awaited[mirror_id]
        lost = None
        try:
            if len(sealed) <= _MAX_LOST_CAPTURE_BYTES:
                lost = key.open("capture", mirror_id, sealed, Capture, time.time()).lost
            else:
                key.decrypt("capture", mirror_id, sealed, time.time())
        except EnvelopeError as error:
            if not error.is_genuine:
                return
            lost = Setback(error.flaw)
        self.budget.free -= 0 if lost else len(sealed)
        outcome.set_result(lost or sealed)

    def refuse(self, mirror_id: str) -> None:
        """End the wait, because there is no memory for this capture."""
        if self.is_expected(mirror_id):
            self._awaited[mirror_id].outcome.set_result(Setback("no_memory"))

    async def wait(self, mirror_id: str, seconds: float) -> bytes | Setback:
        outcome = self._awaited[mirror_id].outcome
        await asyncio.wait([outcome], timeout=seconds)
        if not outcome.done():
            outcome.set_result(Setback("no_capture"))
        return outcome.result()

    def forget(self, mirror_id: str) -> None:
        awaited = self._awaited.pop(mirror_id, None)
        if awaited and awaited.outcome.done() and isinstance(sealed := awaited.outcome.result(), bytes):
            self.budget.free += len(sealed)
