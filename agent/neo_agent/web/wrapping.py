"""Puts the agent in front of an application.

An application may be wrapped several times: by its server, by its framework and by hand. The outermost wrapper acts.
On N it hides the header from the others, and on N+1 they find its session.
"""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from neo_agent import FOLDER_VARIABLE, WRAPPED_FILE
from neo_agent.web import asgi, wsgi
from neo_agent.web.recorder import Recorder
from neo_agent.web.sandbox import Sandbox

# It is None unless this process runs under `neo-agent`.
agent: Recorder | Sandbox | None = None
is_anything_wrapped = False


def gate(interface: Any) -> Callable[..., Any]:
    """The function that serves a request, given the application and its arguments. `interface` is wsgi or asgi."""
    global is_anything_wrapped
    if isinstance(agent, Sandbox) and not is_anything_wrapped:
        Path(os.environ[FOLDER_VARIABLE], WRAPPED_FILE).touch()
    is_anything_wrapped = True
    return partial(interface.record if isinstance(agent, Recorder) else interface.sandbox, agent)


class _Wrapper:
    """Lends the application's attributes, since a server's hooks and a framework's tools look for them."""

    def __init__(self, interface: Any, application: Any) -> None:
        self.__wrapped__ = application
        self._serve = partial(gate(interface), application)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)


class _WsgiWrapper(_Wrapper):
    def __call__(self, environ: Any, start_response: Any) -> Any:
        return self._serve(environ, start_response)


class _AsgiWrapper(_Wrapper):
    async def __call__(self, scope: Any, receive: Any, send: Any) -> Any:
        return await self._serve(scope, receive, send)


def wrap_wsgi(application: Any) -> Any:
    return _WsgiWrapper(wsgi, application) if agent else application


def wrap_asgi(application: Any) -> Any:
    return _AsgiWrapper(asgi, application) if agent else application
