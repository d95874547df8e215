"""Celery. Sending a task is one call, and all that it takes at the broker and the result backend is hidden."""

import inspect
import json
import uuid
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from types import ModuleType
from typing import Any

from kombu import serialization
from kombu.utils.json import JSONEncoder

import neo_agent
from neo_agent.hooks.calls import Function, give_up, outcome_of, raise_recorded_error, replace
from neo_agent.session import Call, Recording, Replaying, current, using

_WAITS = "The request waited for the result of a Celery task, which is not hooked."

# Routers are the application's code and must not be asked twice, so the hook listens for the route that Celery takes.
_on_route: ContextVar[Callable[[dict[str, Any]], None] | None] = ContextVar("neo_agent.on_route", default=None)


class _Routed(BaseException):
    """Stops `send_task` on N+1 once the queue is known, before it reaches for the broker."""


def install_app(module: ModuleType) -> None:
    replace(module.Celery, "send_task", _send_task)


def install_routes(module: ModuleType) -> None:
    replace(module.Router, "route", _route)


def install_backends(module: ModuleType) -> None:
    for name in "add_pending_result", "remove_pending_result":
        replace(module.AsyncBackendMixin, name, _subscription)
    for name in "wait_for_pending", "iter_native":
        replace(module.AsyncBackendMixin, name, _wait)


def _send_task(original: Function) -> Function:
    signature = inspect.signature(original)

    def send_task(*arguments: Any, **options: Any) -> Any:
        session = current()
        if neo_agent.sandboxed:
            given = signature.bind(*arguments, **options).arguments
            route: dict[str, Any] = {}

            def stop(taken: dict[str, Any]) -> None:
                route.update(taken)
                raise _Routed

            with _listening(stop), suppress(_Routed):
                original(*arguments, **options)
            return _replay(session, given, route)
        if not isinstance(session, Recording):
            return original(*arguments, **options)
        call = Call("task", {})
        with session.guard:
            call = _describe(signature.bind(*arguments, **options).arguments)
            session.add(call, size=len(repr(call.ask)))
        with outcome_of(session, call), _listening(lambda taken: call.ask.update(queue=_queue(taken))):
            result = original(*arguments, **options)
        with session.guard:
            call.answer = {"id": str(result.id)}
        return result

    return send_task


@contextmanager
def _listening(on_route: Callable[[dict[str, Any]], None]) -> Iterator[None]:
    token = _on_route.set(on_route)
    try:
        with using(None):
            yield
    finally:
        _on_route.reset(token)


def _route(original: Function) -> Function:
    def route(*arguments: Any, **options: Any) -> Any:
        taken = original(*arguments, **options)
        if on_route := _on_route.get():
            on_route(taken)
        return taken

    return route


def _queue(route: dict[str, Any]) -> str | None:
    return getattr(route.get("queue"), "name", None)


class _Encoder(JSONEncoder):  # type: ignore[misc]
    def default(self, value: object) -> Any:
        """A value that only pickle can send is known by its type."""
        try:
            return super().default(value)
        except TypeError:
            return f"<{type(value).__qualname__}>"


def _describe(given: dict[str, Any]) -> Call:
    args, kwargs = json.loads(json.dumps([given.get("args") or [], given.get("kwargs") or {}], cls=_Encoder))
    return Call("task", {"name": given["name"], "args": args, "kwargs": kwargs, "queue": None}, is_write=True)


def _replay(session: object, given: dict[str, Any], route: dict[str, Any]) -> Any:
    app, task_id = given["self"], given.get("task_id")
    if isinstance(session, Replaying):
        call = _describe(given)
        call.ask["queue"] = _queue(route)
        if recorded := session.match(call, _task, _name):
            raise_recorded_error(call, recorded)
            task_id = task_id or (recorded.answer or {}).get("id")
        else:
            call.source = "made_up"
    # Arguments that could not be sent must fail here as they would in production.
    serialization.dumps((given.get("args"), given.get("kwargs")), route.get("serializer") or app.conf.task_serializer)
    with using(None):
        result = (given.get("result_cls") or app.AsyncResult)(task_id or str(uuid.uuid4()))
    result.ignored = given.get("options", {}).get("ignore_result", False)
    return result


def _task(call: Call) -> Hashable:
    return json.dumps(call.ask, sort_keys=True)


def _name(call: Call) -> Hashable:
    return str(call.ask["name"])


def _subscription(original: Function) -> Function:
    """A result subscribes to its backend, and unsubscribes whenever it is collected."""

    def change(backend: object, result: object, *arguments: Any, **options: Any) -> Any:
        if neo_agent.sandboxed:
            return result
        with using(None):
            return original(backend, result, *arguments, **options)

    return change


def _wait(original: Function) -> Function:
    def wait(*arguments: Any, **options: Any) -> Any:
        session = current()
        if isinstance(session, Replaying):
            give_up(session, _WAITS)
        if session:
            session.lose("unhooked", _WAITS)
        return original(*arguments, **options)

    return wait
