"""What the agent knows of one request: a `Recording` on build N, a `Replaying` on build N+1.

A hook looks like this:

    def send(self, message):
        session = current()
        if session is None:
            return original(self, message)
        if isinstance(session, Replaying):
            recorded = session.match(Call("mail", {...}, is_write=True), same=whole_ask, similar=recipients)
            ...
        started = perf_counter()
        result = original(self, message)
        with session.guard:
            session.add(Call("mail", {...}, is_write=True, answer={...}), started, size=len(message))
        return result

Every method may be called from any thread.
"""

import os
import sys
import threading
import traceback
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from dataclasses import dataclass
from time import perf_counter
from types import TracebackType
from typing import Any, ClassVar, Literal
from weakref import WeakKeyDictionary

from neo_agent.envelope import MAX_PAYLOAD
from neo_agent.frames import application_site

Cause = Literal["too_large", "agent_error", "unknown_version", "unhooked", "fenced", "other_keys"]
Source = Literal["same", "repeated", "similar", "read_from", "made_up", "none"]

TOO_LARGE = f"The capture is larger than {MAX_PAYLOAD >> 20} MB."
# How long after its response a request's threads and tasks still count as its own.
GRACE_SECONDS = 1.0

# About the size of a call's JSON without its data. It also bounds the number of calls in a capture.
_CALL_SIZE = 200
_MAX_REMEMBERED_READS = 50_000


@dataclass(slots=True)
class Call:
    """One call to a database or a service. `ask`, `answer` and `error` hold JSON's types and bytes.

    On N a value in them may also be a function without arguments. It is called in the background, after the request.
    """

    kind: str
    ask: dict[str, Any]
    is_write: bool = False
    answer: dict[str, Any] | None = None
    error: dict[str, Any] | None = None
    is_setup: bool = False
    at: float = 0.0
    ms: float = 0.0
    # The rest is set on N+1 only.
    site: str | None = None
    source: Source | None = None
    matched: int | None = None
    seen: int = 0

    def to_document(self) -> dict[str, Any]:
        document = {
            "kind": self.kind,
            "at": round(self.at, 6),
            "ms": round(self.ms, 3),
            "is_write": self.is_write,
            "ask": self.ask,
            "answer": self.answer,
            "error": self.error,
        }
        if self.is_setup:
            document["is_setup"] = True
        if self.source:
            document.update(site=self.site, source=self.source, matched=self.matched, seen=self.seen)
        return document

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> "Call":
        return cls(**{name: value for name, value in document.items() if name in cls.__dataclass_fields__})


Key = Callable[[Call], Hashable]
# Work that a hook has put off, in order: the bytes that are reserved for each piece, a function and its arguments.
Backlog = deque[tuple[int, Callable[..., object], tuple[Any, ...]]]


_START = os.urandom(6).hex()


def process_id() -> str:
    return f"{_START}-{os.getpid()}"


def describe_bug(error: BaseException) -> str:
    """Names an exception and its place. The message is left out, since it may quote captured data."""
    places = [f" in {frame.f_globals.get('__name__')}:{line}" for frame, line in traceback.walk_tb(error.__traceback__)]
    return type(error).__name__ + (places[-1] if places else "")


class _Guard:
    __slots__ = ("_fail",)

    def __init__(self, fail: Callable[[Cause, str], None]) -> None:
        self._fail = fail

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> bool:
        if not isinstance(error, Exception):
            return False
        self._fail("agent_error", describe_bug(error))
        return True


class Session:
    def __init__(self) -> None:
        self.began = perf_counter()
        self.is_open = True
        self.calls: list[Call] = []
        # A hook keeps here, under a key of its own, whatever it must remember for the length of the request.
        self.state: dict[Hashable, Any] = {}
        # Further members of the capture. N writes them and N+1 reads them.
        self.extras: dict[str, Any] = {}
        # The threads, tasks and jobs of thread pools that the request has started and that have not ended.
        self.running: set[object] = set()


class Recording(Session):
    # Members that every capture has, each as the function that gives it.
    always: ClassVar[dict[str, Callable[[], Any]]] = {}

    def __init__(self) -> None:
        super().__init__()
        self.extras.update(self.always)
        self.lost: dict[str, str] | None = None
        # What is left in these is done before the capture is sealed.
        self.backlogs: list[Backlog] = []
        self._room = MAX_PAYLOAD

    @property
    def guard(self) -> _Guard:
        """`with recording.guard:` swallows an exception of the agent's own code, and loses the capture for it."""
        return _Guard(self.lose)

    @property
    def size(self) -> int:
        return 0 if self.lost else MAX_PAYLOAD - self._room

    def add(self, call: Call, started: float | None = None, size: int = 0, ended: float | None = None) -> None:
        """Keeps a call that holds about `size` bytes. Its times are by `perf_counter`, and are now unless given.

        The call may still be changed until the request ends, as when a body is streamed.
        """
        if self.reserve(size + _CALL_SIZE):
            ended = perf_counter() if ended is None else ended
            started = ended if started is None else started
            call.at, call.ms = started - self.began, (ended - started) * 1000
            self.calls.append(call)

    def catch_up(self, backlog: Backlog) -> None:
        while backlog and self.is_open:
            size, work, arguments = backlog.popleft()
            self._room += size
            work(*arguments)

    def reserve(self, size: int) -> bool:
        """Whether `size` more bytes may be kept. Ask before copying anything large. A refusal loses the capture."""
        self._room -= size
        if self._room < 0:
            self.lose("too_large", TOO_LARGE)
        return self.is_open

    def lose(self, cause: Cause, detail: str) -> None:
        """Gives up this capture. The request goes on unrecorded. `detail` must hold no captured data."""
        if self.is_open:
            self.is_open = False
            self.lost = {"cause": cause, "detail": detail}
            self.calls = []
            for backlog in self.backlogs:
                backlog.clear()


# For the hash of each read, the number of earlier requests in which this process has made it, and when the first ended.
_earlier_reads: dict[int, tuple[int, float]] = {}
# Unlike a WeakSet, this can be listed while another thread adds to it.
_replayings: "WeakKeyDictionary[Replaying, None]" = WeakKeyDictionary()


class Replaying(Session):
    def __init__(self, recorded: list[Call]) -> None:
        super().__init__()
        self.recorded = recorded
        self.uncompared: dict[str, str] | None = None
        self.lock = threading.RLock()
        self._used: set[int] = set()
        self._indexes: dict[tuple[str, Key], dict[Hashable, deque[int]]] = {}
        # For each kind, N's answers to the reads that N+1 has made since its last write of that kind.
        self._repeatable: dict[str, dict[Hashable, int]] = defaultdict(dict)
        self._reads: set[int] = set()
        self._writes_before: list[int] = []
        writes: dict[str, int] = defaultdict(int)
        for call in recorded:
            self._writes_before.append(writes[call.kind])
            writes[call.kind] += call.is_write
        _replayings[self] = None

    @property
    def guard(self) -> _Guard:
        """`with replaying.guard:` swallows an exception of the agent's own code, and leaves the pair uncompared."""
        return _Guard(self.give_up)

    @property
    def diverged(self) -> int | None:
        return next((index for index, call in enumerate(self.calls) if call.source == "none"), None)

    def match(self, call: Call, same: Key, similar: Key | None = None) -> Call | None:
        """Adds `call`, and returns the call of N that answers it.

        That is N's next unused call with an equal `same` key. Failing that, a read gets the answer that it got before,
        if no write of its kind came between. Failing that, it is N's next unused call with an equal `similar` key.
        With no answer, `call.source` is "none": a divergence, unless the hook sets it to "read_from" or "made_up".

        Keys are module-level functions, since N's calls are indexed once for each. A key of None matches nothing.
        """
        with self.lock:
            key = same(call)
            repeatable = self._repeatable[call.kind]
            before = None if call.is_write else repeatable.get(key)
            index = self.peek(call, same)
            if before is not None and (index is None or self._writes_before[index] != self._writes_before[before]):
                call.source, index = "repeated", before
            elif index is not None:
                call.source = "same"
            elif similar and (index := self.peek(call, similar)) is not None:
                call.source = "similar"
            if index is not None:
                self._used.add(index)
            if call.is_write:
                repeatable.clear()
            elif call.source == "same" and index is not None:
                repeatable[key] = index
            call.matched = index
            self.add(call, key)
            return None if index is None else self.recorded[index]

    def peek(self, call: Call, key: Key) -> int | None:
        """The index in `recorded` of N's next unused call of this kind with an equal key."""
        with self.lock:
            if (by_key := self._indexes.get((call.kind, key))) is None:
                by_key = defaultdict(deque)
                for index, recorded in enumerate(self.recorded):
                    if recorded.kind == call.kind and (value := key(recorded)) is not None:
                        by_key[value].append(index)
                self._indexes[call.kind, key] = by_key
            waiting = by_key.get(key(call))
            while waiting and waiting[0] in self._used:
                waiting.popleft()
            return waiting[0] if waiting else None

    def take(self, call: Call, key: Key) -> int | None:
        """As `peek`, and marks N's call as used. It is for a hook whose rules differ from those of `match`."""
        with self.lock:
            if (index := self.peek(call, key)) is not None:
                self._used.add(index)
            return index

    def add(self, call: Call, key: Hashable = None) -> None:
        """Keeps a call that N+1 makes now. `key` tells this very read from others, for `seen`."""
        call.at = perf_counter() - self.began
        call.site = application_site(sys._getframe(1))
        call.source = call.source or "none"
        if not call.is_write:
            read = hash((call.kind, repr(call.ask) if key is None else key))
            times, first_ended = _earlier_reads.get(read, (0, 0.0))
            # Requests that overlap can each find a cache empty.
            call.seen = times if first_ended <= self.began else 0
            self._reads.add(read)
        self.calls.append(call)

    def give_up(self, cause: Cause, detail: str) -> None:
        """Leaves the pair uncompared. The first cause stays. `detail` must hold no captured data."""
        self.uncompared = self.uncompared or {"cause": cause, "detail": detail}

    def close(self) -> None:
        self.is_open = False
        for read in list(self._reads):
            times, first_ended = _earlier_reads.pop(read, (0, perf_counter()))
            _earlier_reads[read] = times + 1, first_ended
        if len(_earlier_reads) > _MAX_REMEMBERED_READS:
            for read in list(_earlier_reads)[: _MAX_REMEMBERED_READS // 2]:
                _earlier_reads.pop(read, None)


def open_replayings() -> list[Replaying]:
    """The requests that this process is replaying, in any thread or task."""
    return [session for reference in _replayings.keyrefs() if (session := reference()) and session.is_open]


active: ContextVar[Recording | Replaying | None] = ContextVar("neo_agent.session", default=None)


def current() -> Recording | Replaying | None:
    """The session of the request that this code runs for. None once the request is over or its capture is lost."""
    session = active.get()
    return session if session is not None and session.is_open else None


class using:
    """Runs a block in a session. `using(None)` hides a library's inner calls, clock and draws from all other hooks.

    Hooks enter it around each call, so it is a class, which is quicker than a generator.
    """

    __slots__ = ("_session", "_token")

    def __init__(self, session: Recording | Replaying | None) -> None:
        self._session = session

    def __enter__(self) -> None:
        self._token = active.set(self._session)

    def __exit__(self, *_: object) -> None:
        active.reset(self._token)
