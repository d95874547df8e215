"""What all hooks do with a call: time it and keep its error on N, and raise that error again on N+1."""

import functools
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any, NoReturn

from neo_agent.hooks.values import decode_error, encode_error
from neo_agent.session import Call, Recording, Replaying, using

Function = Callable[..., Any]


class Unanswered(RuntimeError):
    """N+1 made a call that N did not. This is no connection error, since clients would wait and try again."""

    def __init__(self, what: str) -> None:
        super().__init__(f"Neo's sandbox has no answer for {what}, because build N did not get one.")


def replace(owner: object, name: str, wrap: Callable[[Function], Function]) -> None:
    """Wraps a method, if this version of the library has it."""
    if original := getattr(owner, name, None):
        setattr(owner, name, functools.wraps(original)(wrap(original)))


@contextmanager
def outcome_of(session: Recording, call: Call) -> Iterator[None]:
    """Notes on a call when the block ended and what it raised."""
    try:
        yield
    except BaseException as error:
        note_error(session, call, error)
        raise
    note_end(session, call)


def note_end(session: Recording, call: Call) -> None:
    call.ms = (perf_counter() - session.began - call.at) * 1000


def note_error(session: Recording, call: Call, error: BaseException) -> None:
    note_end(session, call)
    if isinstance(error, Exception):
        with session.guard:
            call.error = encode_error(error)
    else:
        session.lose("unhooked", f"A {call.kind} call was cancelled, which cannot be replayed.")


def raise_recorded_error(call: Call, recorded: Call) -> None:
    if recorded.error:
        call.error = recorded.error
        raise decode_error(recorded.error)


def give_up(session: Replaying, detail: str) -> NoReturn:
    session.give_up("unhooked", detail)
    raise Unanswered("this call")


def setup_call(kind: str, step: str) -> Call:
    return Call(kind, {"step": step}, is_setup=True)


@contextmanager
def recording_setup(session: Recording, kind: str, step: str) -> Iterator[None]:
    """Hides a step in setting up a connection, which one build may take and the other not. Only a failure is kept."""
    call = setup_call(kind, step)
    try:
        with outcome_of(session, call), using(None):
            yield
    finally:
        if call.error:
            session.add(call)


def replay_setup(session: Replaying, kind: str, step: str) -> None:
    """Fails if this step failed on N after as many calls as N+1 has made."""
    call = setup_call(kind, step)
    if (index := session.peek(call, _step)) is None:
        return
    if _count(session.calls, kind) >= _count(session.recorded[:index], kind):
        call.source, call.matched = "same", session.take(call, _step)
        session.add(call)
        raise_recorded_error(call, session.recorded[index])


def _step(call: Call) -> Hashable:
    return call.ask.get("step")


def _count(calls: list[Call], kind: str) -> int:
    return sum(call.kind == kind for call in calls)
