"""The libraries that the agent hooks. Each hook is installed when the application imports its library."""

import importlib
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NamedTuple

from neo_agent import NO_HOOK_VARIABLE
from neo_agent.session import Cause, describe_bug, using


class Hook(NamedTuple):
    # The hook is installed as soon as this module has been imported.
    module: str
    # "module:function" under neo_agent. The function is given the library's module.
    installer: str
    # The first version that is known, and the first that is not. The standard library has none.
    versions: tuple[str, str] | None = None


HOOKS: list[Hook] = [
    # The clock, randomness and threads.
    Hook("time", "draws.clock:hook_time"),
    Hook("os", "draws.randomness:hook_os"),
    Hook("random", "draws.randomness:hook_random"),
    Hook("uuid", "draws.randomness:hook_uuid"),
    Hook("django.utils.crypto", "draws.randomness:hook_django", ("4.2", "7")),
    Hook("threading", "draws.threads:hook_threading"),
    Hook("concurrent.futures.thread", "draws.threads:hook_executor"),
    Hook("asyncio.base_events", "draws.threads:hook_asyncio"),
    Hook("uvloop", "draws.threads:hook_uvloop"),
    # Frameworks and servers.
    Hook("gunicorn.workers.base", "web.servers:hook_gunicorn", ("21", "28")),
    Hook("gunicorn.workers.gasgi", "web.servers:hook_gunicorn_asgi", ("21", "28")),
    Hook("uvicorn.config", "web.servers:hook_uvicorn", ("0.26", "1")),
    Hook("socket", "web.servers:hook_other_servers"),
    Hook("django.core.handlers.wsgi", "web.frameworks:hook_django_wsgi", ("4.2", "7")),
    Hook("django.core.handlers.asgi", "web.frameworks:hook_django_asgi", ("4.2", "7")),
    Hook("django.contrib.contenttypes.models", "django_caches:hook_content_types", ("4.2", "7")),
    Hook("django.contrib.sites.models", "django_caches:hook_sites", ("4.2", "7")),
    Hook("flask.app", "web.frameworks:hook_flask", ("2.2", "4")),
    Hook("starlette.applications", "web.frameworks:hook_starlette", ("0.27", "2")),
    # PostgreSQL.
    Hook("psycopg", "postgresql.drivers.psycopg3:install", ("3.1.8", "3.4")),
    Hook("psycopg2", "postgresql.drivers.psycopg2:install", ("2.9.5", "2.10")),
    Hook("asyncpg", "postgresql.drivers.asyncpg:install", ("0.29", "0.33")),
    # Other services.
    Hook("redis", "hooks.redis:install", ("4.5.5", "9")),
    Hook("urllib3", "hooks.urllib3:install", ("1.26.5", "3")),
    Hook("httpx", "hooks.httpx:install", ("0.23", "1")),
    Hook("smtplib", "hooks.smtplib:install"),
    Hook("celery.app.base", "hooks.celery:install_app", ("5.2", "6")),
    Hook("celery.app.routes", "hooks.celery:install_routes", ("5.2", "6")),
    Hook("celery.backends.asynchronous", "hooks.celery:install_backends", ("5.2", "6")),
]

# The clients that `--no-hook` can name. Without its hook, a client's calls on N+1 meet the fence.
CLIENTS = ("asyncpg", "celery", "httpx", "psycopg", "psycopg2", "redis", "urllib3")

# For each library that is imported but not hooked, the cause and a sentence. No pair is compared while there is one.
refused: dict[str, tuple[Cause, str]] = {}


def refusal_details() -> dict[str, str]:
    return {library: detail for library, (_, detail) in refused.items()}


def say(message: str) -> None:
    with suppress(OSError, ValueError):
        print(f"neo-agent: {message}", file=sys.stderr, flush=True)


def watch_imports(hooks: Sequence[Hook] = HOOKS) -> None:
    imported = [hook for hook in hooks if hook.module in sys.modules]
    sys.meta_path.insert(0, _Finder(hooks))
    for hook in imported:
        _install(hook, sys.modules[hook.module])


def _install(hook: Hook, module: ModuleType) -> None:
    library = hook.module.partition(".")[0]
    if library in refused or library in os.environ.get(NO_HOOK_VARIABLE, "").split():
        return
    try:
        if hook.versions:
            lowest, beyond = hook.versions
            if not _numbers(lowest) <= _numbers(version := _version_of(library)) < _numbers(beyond):
                known = f"it knows {lowest} and later, below {beyond}"
                _refuse(library, "unknown_version", f"The agent cannot hook {library} {version}: {known}.")
                return
        name, _, function = hook.installer.partition(":")
        with using(None):
            getattr(importlib.import_module(f"neo_agent.{name}"), function)(module)
    except Exception as error:
        _refuse(library, "agent_error", f"The agent failed to hook {library}: {describe_bug(error)}.")


def _refuse(library: str, cause: Cause, detail: str) -> None:
    if library in CLIENTS:
        detail += f" To compare the requests that do not use it, give both agents --no-hook {library}."
    refused[library] = cause, detail
    say(f"The application runs on, but none of its requests is compared. {detail}")


def _version_of(library: str) -> str:
    if version := vars(sys.modules[library]).get("__version__"):
        return str(version).split()[0]
    from importlib import metadata  # It is slow to import, and few libraries need it.

    return metadata.version(library)


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, [*re.findall(r"\d+", version), "0", "0"][:3]))


class _Finder:
    """Lets the other finders find a hooked module, and steps in after its code has run."""

    def __init__(self, hooks: Sequence[Hook]) -> None:
        self._hooks = hooks
        self._modules = {hook.module for hook in hooks}
        self._finding: set[str] = set()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        # Another tool's finder may ask all finders in turn, as this one does.
        if name not in self._modules or name in self._finding:
            return None
        self._finding.add(name)
        try:
            specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next(filter(None, specs), None)
        finally:
            self._finding.discard(name)
        if spec and spec.loader:
            spec.loader = _Loader(spec, [hook for hook in self._hooks if hook.module == name])  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, spec: ModuleSpec, hooks: list[Hook]) -> None:
        self._spec = spec
        self._loader: Any = spec.loader
        self._hooks = hooks

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        for hook in self._hooks:
            _install(hook, module)
