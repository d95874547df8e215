"""Loads a proxy's configuration from the environment, the env file and the rules file, and reloads it on a change."""

import contextlib
import errno
import io
import logging
import os
import ssl
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from neo.errors import NeoError
from neo.files import MEGABYTE, read_text
from neo.http.target import Target
from neo.mirroring.settings import (
    Settings,
    misspelling_warnings,
    read_settings,
    read_switch,
    refuse_writes_to_production,
    risk_warnings,
    unsent_spool_warnings,
)
from neo.rules import DEFAULT_FILE, Rules, load_rules, rules_file
from neo.text.printable import printable
from neo.wire.tls import client_tls_context

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.5
_SECONDS_TO_FINISH_A_LOOK = 1
_PASSING_ERRORS = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EIO, errno.ESTALE)


@dataclass(frozen=True)
class ProxyConfig:
    settings: Settings
    rules: Rules
    environ: dict[str, str] = field(repr=False)
    tls: ssl.SSLContext | None = field(compare=False)
    """For https targets. It is made here, because that reads files."""

    def __str__(self) -> str:
        settings = self.settings
        where = f"pool {settings.pool}, store {settings.store.location}"
        if not settings.targets:
            return f"recording tagged requests ({where})"
        when = "while the fleet has picked this host, " if settings.needs_lease else ""
        targets = ", ".join(map(str, settings.targets))
        unit = "visitors" if settings.mirrors_visits else "eligible requests"
        targets = f"the sandbox at {targets}" if settings.mirrors_in_sandbox else targets
        return f"{when}mirroring {settings.percentage:g}% of {unit} to {targets} ({where})"


def read_environment(env_file: Path | None) -> dict[str, str]:
    """The process's environment with the file's variables on top, so that editing the file always has an effect."""
    environ = dict(os.environ)
    if env_file is None:
        return environ
    from dotenv.parser import parse_stream

    for binding in parse_stream(io.StringIO(read_text(env_file, MEGABYTE))):
        if binding.error or (binding.key and (binding.value is None or "\0" in binding.original.string)):
            text = binding.original.string
            line = binding.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise NeoError(f"{env_file}, line {line}: give NAME=value, and close every quote")
        if binding.key:
            name = binding.key.upper() if binding.key.lower().startswith(("mirror_", "aws_")) else binding.key
            environ[name] = binding.value or ""
    return environ


class ConfigWatcher:
    """Keeps the last valid configuration. A broken rules file never keeps the env file from switching Neo off.

    After the start, only its thread touches the files, so that a stalled disk holds up no traffic.
    """

    def __init__(self, env_file: Path | None, upstream: Target | None = None) -> None:
        self.config: ProxyConfig | None = None
        """It is None while mirroring is off."""
        self.error: str | None = None
        self.has_unread_change = False
        """A file has changed, and reading it failed for a cause that may pass, such as a lack of descriptors."""
        self.looks = 0
        """How often the thread has looked at the files. It stands still while a file does not answer."""
        self.logs_changes = True
        self._on_change: Callable[[], object] = lambda: None
        self._env_file = env_file
        self._upstream = upstream
        self._environ: Mapping[str, str] = os.environ
        self._rules: Rules | None = None
        self._rules_file: Path | None = None
        self._loaded_versions: list[object] | None = None
        self._seen_versions = self._file_versions()
        self._load()
        for warning in [] if self.config else unsent_spool_warnings(self._environ):
            log.warning("%s", printable(warning))

    def start(self, on_change: Callable[[], object] = lambda: None) -> None:
        """Start the thread, which calls `on_change` after each reload. A forked process must start its own."""
        self._on_change = on_change
        self._looking, self._stopped = threading.Lock(), threading.Event()
        threading.Thread(target=self._look_until_stopped, daemon=True).start()

    def stop(self) -> None:
        self._on_change = lambda: None
        self._stopped.set()

    @contextlib.contextmanager
    def held_for_fork(self) -> Iterator[None]:
        """Keep the thread between two looks. If it is stuck on a file, the child reads that file again itself."""
        is_held = self._looking.acquire(timeout=_SECONDS_TO_FINISH_A_LOOK)
        try:
            yield
        finally:
            if is_held:
                self._looking.release()

    def refresh(self) -> bool:
        """Reload if a file has changed, and return whether it did.

        A file is read only after it has stayed the same between two calls, so it is never read half written.
        """
        before, self._seen_versions = self._seen_versions, self._file_versions()
        if self._seen_versions != before or self._seen_versions == self._loaded_versions:
            return False
        self._load()
        return True

    def _look_until_stopped(self) -> None:
        while not self._stopped.wait(_LOOK_SECONDS):
            with self._looking:
                try:
                    self.refresh()
                except Exception:
                    log.exception("a bug in reloading the settings")
            self.looks += 1

    def _file_versions(self) -> list[object]:
        return [_version(self._env_file), _version(self._rules_file or DEFAULT_FILE)]

    def _refuse_pipe(self, path: Path | None) -> None:
        if path and self._loaded_versions is not None and path.is_fifo():  # Opening it could wait for good.
            raise NeoError(f"{path} is a pipe, which is read only at the start: give a file")

    def _load(self) -> None:
        before = self.config
        errors: list[Exception] = []
        settings, environ, tls = (before.settings, before.environ, before.tls) if before else (None, {}, None)
        try:
            self._refuse_pipe(self._env_file)
            self._environ = fresh = read_environment(self._env_file)
            wanted = None if read_switch(fresh) == "false" else read_settings(fresh)
            if wanted:
                refuse_writes_to_production(wanted, self._upstream)
            settings, environ, tls = wanted, fresh, _copies_tls(wanted) if wanted else None
        except Exception as error:
            errors.append(error)
        rules_before = self._rules_file
        try:
            # A neo.toml that was deleted is an error, because its masking rules must not silently stop applying.
            self._rules_file = rules_file(None, self._environ) or self._rules_file
            if rules_before != self._rules_file:
                self._seen_versions = [self._seen_versions[0], _version(self._rules_file)]
            if settings:
                self._refuse_pipe(self._rules_file)
                self._rules = load_rules(self._rules_file, self._environ)
        except Exception as error:
            errors.append(error)
        was_unread, self.has_unread_change = self.has_unread_change, any(map(_may_pass, errors))
        self.config = ProxyConfig(settings, self._rules, environ, tls) if settings and self._rules else None
        self.error = _error_message(errors[0]) if errors else None
        self._loaded_versions = [] if self.has_unread_change else self._seen_versions
        self._on_change()
        if self.logs_changes and not (was_unread and self.has_unread_change):
            self._log_changes(before, list(map(_error_message, errors)))

    def _log_changes(self, before: ProxyConfig | None, errors: list[str]) -> None:
        keeps_mirroring = self.config and not self.has_unread_change
        outcome = "keeping the last good settings" if keeps_mirroring else "traffic is passed on unmirrored"
        for error in errors:
            log.error("%s; %s", printable(error), outcome)
        if not errors or (self.config and self.config != before):
            log.info("%s", printable(str(self.config or "mirroring is off: traffic is only passed on")))
        known = risk_warnings(before.settings, before.environ) if before else []
        found = risk_warnings(self.config.settings, self.config.environ) if self.config else []
        for warning in (*misspelling_warnings(self._environ), *found):
            if warning not in known:
                log.warning("%s", printable(warning))


def _copies_tls(settings: Settings) -> ssl.SSLContext | None:
    is_needed = any(target.scheme == "https" for target in (*settings.targets, *settings.controls))
    return client_tls_context(settings.ca_file) if is_needed else None


def _may_pass(error: BaseException | None) -> bool:
    """Whether the cause is a shortage or a fault of the host, so that reading the same file again may work."""
    while error and not isinstance(error, OSError):
        error = error.__context__
    return isinstance(error, OSError) and not isinstance(error, ssl.SSLError) and error.errno in _PASSING_ERRORS


def _error_message(error: Exception) -> str:
    """Any exception becomes a message, because not even a bug in reading the settings may stop the proxy."""
    return str(error) if isinstance(error, NeoError) else f"cannot read the settings: {type(error).__name__}"


def _version(path: Path | None) -> object:
    try:
        status = path.stat() if path else None
    except (OSError, ValueError):
        return None
    return status and (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
