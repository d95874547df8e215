"""Time limits for a peer, which do not count the time that this process's own event loop is behind.

A limit runs down in short steps, and a late step counts no more than a punctual one. So an overloaded worker does not
take its own slowness for that of the application or of N+1.
"""

import asyncio
from collections.abc import Callable
from types import TracebackType

_STEP_SECONDS = 0.25


class PeerTimeout:
    """This is `asyncio.timeout`, run down in steps."""

    def __init__(self, seconds: float, extend: Callable[[], bool] = lambda: False) -> None:
        """At the end of the limit, it starts again if `extend` returns true."""
        self._seconds = seconds
        self._extend = extend
        self._deadline = asyncio.Timeout(None)

    @property
    def has_expired(self) -> bool:
        return self._deadline.expired()

    async def __aenter__(self) -> None:
        await self._deadline.__aenter__()
        self._step(self._seconds)

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._timer.cancel()
        await self._deadline.__aexit__(kind, error, traceback)

    def _step(self, left: float) -> None:
        seconds = min(left, _STEP_SECONDS)
        self._timer = asyncio.get_running_loop().call_later(seconds, self._end_step, left - seconds)

    def _end_step(self, left: float) -> None:
        if left > 0:
            self._step(left)
        elif self._extend():
            self._step(self._seconds)
        else:
            self._deadline.reschedule(0)
