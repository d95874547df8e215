"""Wraps whatever application gunicorn or uvicorn loads, outside all of its middleware."""

import errno
import os
import socket
from typing import Any

import neo_agent
from neo_agent.registry import say
from neo_agent.web import wrapping
from neo_agent.web.messages import OWN_PATHS

# gunicorn's workers that speak WSGI. That of uvicorn is hooked through uvicorn.
_WSGI_WORKERS = {"SyncWorker", "ThreadWorker", "AsyncWorker"}


def hook_gunicorn(base: Any) -> None:
    load_wsgi = base.Worker.load_wsgi

    def load_and_wrap(worker: Any) -> None:
        load_wsgi(worker)
        if _WSGI_WORKERS & {kind.__name__ for kind in type(worker).__mro__}:
            worker.wsgi = wrapping.wrap_wsgi(worker.wsgi)
            if script_name := os.environ.get("SCRIPT_NAME"):
                _admit_own_paths(script_name)

    base.Worker.load_wsgi = load_and_wrap


def _admit_own_paths(script_name: str) -> None:
    """gunicorn refuses a path that does not start with its SCRIPT_NAME."""
    from gunicorn.http import wsgi

    create = wsgi.create

    def create_below_script_name(request: Any, *arguments: Any, **options: Any) -> Any:
        if request.path.startswith(OWN_PATHS):
            request.path = script_name + request.path
        return create(request, *arguments, **options)

    wsgi.create = create_below_script_name


def hook_gunicorn_asgi(gasgi: Any) -> None:
    load_wsgi = gasgi.ASGIWorker.load_wsgi

    def load_and_wrap(worker: Any) -> None:
        load_wsgi(worker)
        worker.asgi = wrapping.wrap_asgi(worker.asgi)

    gasgi.ASGIWorker.load_wsgi = load_and_wrap


def hook_uvicorn(config: Any) -> None:
    load = config.Config.load

    def load_and_wrap(self: Any) -> None:
        load(self)
        self.loaded_app = wrapping.wrap_asgi(self.loaded_app)

    config.Config.load = load_and_wrap


def hook_other_servers(module: Any) -> None:
    """Keeps a sandbox from serving an application that nothing has wrapped."""
    if not neo_agent.sandboxed:
        return
    accept = module.socket.accept

    def accept_if_wrapped(listener: socket.socket) -> Any:
        connection, address = accept(listener)
        if wrapping.is_anything_wrapped or listener.family == socket.AF_UNIX:
            return connection, address
        connection.close()
        say(
            "A connection is refused, since the agent has found no application in this process. "
            "Wrap it: application = neo_agent.wsgi(application), or neo_agent.asgi(application)."
        )
        raise ConnectionAbortedError(errno.ECONNABORTED, os.strerror(errno.ECONNABORTED))

    module.socket.accept = accept_if_wrapped
