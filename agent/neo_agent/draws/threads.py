"""Carries a request's session into the threads, pool jobs and tasks that it starts, and notes when they end.

Only the session is carried, and not the whole context, which would change what the application sees. anyio and asgiref
copy the context themselves. Each piece of work also gets a lane: a number that is the same on N and on N+1.
"""

import itertools
import sys
import zlib
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial, wraps
from typing import Any

from neo_agent.session import Recording, Replaying, Session, current, using

# The threads that these packages start serve every request, whichever one happened to start them.
_SHARED_THREADS = {"anyio", "concurrent", "ddtrace", "neo_agent", "opentelemetry", "psycopg_pool", "sentry_sdk"}

# asgiref copies variables back into a server's thread, so a lane names the session that it belongs to.
_lane: ContextVar[tuple[Session | None, int]] = ContextVar("neo_agent.lane", default=(None, 0))


def lane_in(session: Session) -> int:
    owner, lane = _lane.get()
    return lane if owner is session else 0


def _new_lane(session: Recording | Replaying, work: object) -> tuple[Session, int]:
    with session.guard:
        name = f"{lane_in(session)} {getattr(work, '__qualname__', '')}"
        number = next(session.state.setdefault((_new_lane, name), itertools.count()))
        return session, zlib.crc32(f"{name} {number}".encode())
    return session, 0


class _Work:
    """A function that runs in another thread as part of a request."""

    def __init__(self, session: Recording | Replaying, function: Callable[..., Any], named_for: object) -> None:
        self._session = session
        self._function = function
        self._lane = _new_lane(session, named_for)
        session.running.add(self)

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        token = _lane.set(self._lane)
        try:
            with using(self._session):
                return self._function(*arguments, **options)
        finally:
            _lane.reset(token)
            self.end()

    def end(self, *_: object) -> None:
        self._session.running.discard(self)


def hook_threading(module: Any) -> None:
    real_start = module.Thread.start

    @wraps(real_start)
    def start(thread: Any) -> Any:
        session = current()
        if session is None or str(sys._getframe(1).f_globals.get("__name__")).partition(".")[0] in _SHARED_THREADS:
            return real_start(thread)
        work = _Work(session, thread.run, getattr(thread, "_target", None) or type(thread))
        thread.run = partial(_run_once, thread, work)
        try:
            return real_start(thread)
        except Exception:
            work.end()
            raise

    module.Thread.start = start


def _run_once(thread: Any, work: _Work) -> None:
    del thread.run
    work()


def hook_executor(module: Any) -> None:
    real_submit = module.ThreadPoolExecutor.submit

    @wraps(real_submit)
    def submit(executor: Any, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        # A pool of interpreters, which is a subclass, would have to pickle the session.
        if (session := current()) is None or type(executor).__module__ == "concurrent.futures.interpreter":
            return real_submit(executor, function, *arguments, **options)
        work = _Work(session, function, function)
        try:
            with using(None):
                future = real_submit(executor, work, *arguments, **options)
        except Exception:
            work.end()
            raise
        future.add_done_callback(work.end)
        return future

    module.ThreadPoolExecutor.submit = submit


def hook_asyncio(module: Any) -> None:
    _hook_loop(module.BaseEventLoop)


def hook_uvloop(module: Any) -> None:
    _hook_loop(module.Loop)


def _hook_loop(kind: Any) -> None:
    real_create_task = kind.create_task

    @wraps(real_create_task)
    def create_task(self: Any, coro: Any, **options: Any) -> Any:
        if (session := current()) is None:
            return real_create_task(self, coro, **options)
        token = _lane.set(_new_lane(session, coro))
        try:
            task = real_create_task(self, coro, **options)
        finally:
            _lane.reset(token)
        session.running.add(task)
        task.add_done_callback(session.running.discard)
        return task

    kind.create_task = create_task
