"""Opens, moves and closes a worker's listener for captures, and makes its `SandboxEntry`."""

import asyncio
from collections.abc import Callable

from neo.capture.context import CaptureContext
from neo.capture.copies import HttpClient
from neo.capture.sandbox.captures import AwaitedCaptures
from neo.capture.sandbox.entry import SandboxEntry
from neo.capture.sandbox.run import SandboxRun
from neo.http.target import Target
from neo.mirroring.sandbox.listener import CaptureListener
from neo.mirroring.settings import Settings
from neo.sandbox.envelope import EnvelopeKey
from neo.text.addresses import Address, why_cannot_listen

_SECONDS_FOR_LATE_CAPTURES = 30
_SECONDS_BETWEEN_TRIES = 1


class SandboxMode:
    def __init__(
        self,
        capture: CaptureContext,
        client: HttpClient,
        put_run: Callable[[SandboxRun], None],
        upstream: Target,
        worker: int,
        on_change: Callable[[], None],
    ) -> None:
        """`on_change` is called when the listener has opened, or has failed to."""
        self.error: str | None = None
        self._capture = capture
        self._client = client
        self._put_run = put_run
        self._upstream = upstream
        self._worker = worker
        self._on_change = on_change
        self._captures = AwaitedCaptures(capture.budget)
        self._runs: set[asyncio.Task[None]] = set()
        self._listeners: dict[Address | None, _Listening] = {}
        """By the address in the settings. One that is no longer wanted stays open for the requests under way."""

    @property
    def is_opening(self) -> bool:
        return any(not (listening.address or listening.error) for listening in self._listeners.values())

    def entry_for(self, settings: Settings | None) -> SandboxEntry | None:
        """Call this about twice a second. There is no entry until the listener is open, or in another mode."""
        now = asyncio.get_running_loop().time()
        self.error = None
        entry = self._entry(settings, now) if settings and settings.mirrors_in_sandbox else None
        for wanted, listening in list(self._listeners.items()):
            if now - listening.wanted_at > _SECONDS_FOR_LATE_CAPTURES:
                self._listeners.pop(wanted).close()
        return entry

    async def close(self, timeout: float) -> None:
        if self._runs:
            await asyncio.wait(self._runs, timeout=timeout)
        for run in self._runs:
            run.cancel()
        await asyncio.gather(*self._runs, return_exceptions=True)
        while self._listeners:
            self._listeners.popitem()[1].close()

    def _entry(self, settings: Settings, now: float) -> SandboxEntry | None:
        wanted = settings.capture_address
        if wanted not in self._listeners:
            listening = self._listeners[wanted] = _Listening(CaptureListener(self._captures))
            listening.opening = asyncio.create_task(self._open(listening, wanted))
        listening = self._listeners[wanted]
        listening.wanted_at, self.error = now, listening.error
        if listening.address is None:
            return None
        assert settings.secret
        return SandboxEntry(
            secret=settings.secret,
            key=EnvelopeKey(settings.secret),
            listener=str(listening.address),
            captures=self._captures,
            tasks=self._runs,
            client=self._client,
            sender=self._capture.sender,
            sink=self._capture.sink,
            put_run=self._put_run,
            counters=self._capture.counters,
            on_bug=self._capture.report_bug,
        )

    async def _open(self, listening: "_Listening", wanted: Address | None) -> None:
        own = wanted and Address(wanted.host, wanted.port and wanted.port + self._worker)
        while listening.address is None:
            if listening.error:
                await asyncio.sleep(_SECONDS_BETWEEN_TRIES)
            try:
                listening.address, listening.error = await listening.listener.open(own, self._upstream), None
            except (OSError, OverflowError) as error:
                listening.error = listen_error(own, error)
            self._on_change()


def listen_error(address: Address | None, error: OSError | OverflowError) -> str:
    cause = why_cannot_listen(error)
    return (
        f"cannot listen for captures on {address or 'the address towards the upstream'}: {cause}; "
        "give MIRROR_CAPTURE_ADDRESS an address of this host that N can reach"
    )


class _Listening:
    opening: asyncio.Task[None]

    def __init__(self, listener: CaptureListener) -> None:
        self.listener = listener
        self.address: Address | None = None
        self.error: str | None = None
        self.wanted_at = 0.0

    def close(self) -> None:
        self.opening.cancel()
        self.listener.close()
