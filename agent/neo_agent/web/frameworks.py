"""Wraps the applications of Django, Flask and Starlette under any server, and compares their keys on N and N+1."""

import os
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from neo_agent.session import Recording, current
from neo_agent.web import asgi, wrapping, wsgi

# Gives the name of an application's key and its value, if it has one.
KeyOf = Callable[[Any], tuple[str, object]]


def hook_django_wsgi(module: Any) -> None:
    _wrap_wsgi_class(module.WSGIHandler, _django_key)


def hook_django_asgi(module: Any) -> None:
    _wrap_asgi_class(module.ASGIHandler, _django_key)


def hook_flask(module: Any) -> None:
    _wrap_wsgi_class(module.Flask, lambda application: ("Flask's secret_key", application.secret_key))


def hook_starlette(module: Any) -> None:
    _wrap_asgi_class(module.Starlette, _starlette_key)


def _django_key(_: object) -> tuple[str, object]:
    from django.conf import settings

    # Reading it from `settings` itself raises if it is empty.
    return "Django's SECRET_KEY", settings._wrapped.SECRET_KEY


def _starlette_key(application: Any) -> tuple[str, object]:
    options = (getattr(middleware, "kwargs", {}) for middleware in application.user_middleware)
    return "Starlette's secret_key", next(filter(None, (each.get("secret_key") for each in options)), None)


def _wrap_wsgi_class(kind: Any, key_of: KeyOf) -> None:
    call, serve = kind.__call__, wrapping.gate(wsgi)

    def run(self: Any, environ: Any, start_response: Any) -> Any:
        _compare_key(key_of, self)
        return call(self, environ, start_response)

    @wraps(call)
    def __call__(self: Any, environ: Any, start_response: Any) -> Any:
        return serve(partial(run, self), environ, start_response)

    kind.__call__ = __call__


def _wrap_asgi_class(kind: Any, key_of: KeyOf) -> None:
    call, serve = kind.__call__, wrapping.gate(asgi)

    def run(self: Any, scope: Any, receive: Any, send: Any) -> Any:
        _compare_key(key_of, self)
        return call(self, scope, receive, send)

    @wraps(call)
    async def __call__(self: Any, scope: Any, receive: Any, send: Any) -> Any:
        return await serve(partial(run, self), scope, receive, send)

    kind.__call__ = __call__


def _compare_key(key_of: KeyOf, application: object) -> None:
    """With another key N+1 would take every visitor for a stranger, and each page would differ."""
    if (session := current()) is None or wrapping.agent is None:
        return
    with session.guard:
        name, key = key_of(application)
        digest = wrapping.agent.keys.digest(key if isinstance(key, bytes) else os.fsencode(str(key)))
        digests = session.extras.setdefault("keys", {})
        if isinstance(session, Recording):
            if key:
                digests.setdefault(name, []).append(digest)
        elif key and digest not in digests.get(name, [digest]):
            session.give_up("other_keys", f"{name} on N+1 is not that of N.")
