"""Loads a proxy's configuration from the environment, the env file and the rules file, and reloads it on a change."""

import io
import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from neo.errors import NeoError
from neo.files import MEGABYTE, read_text
from neo.mirroring.settings import (
    Settings,
    misspelling_warnings,
    read_settings,
    read_switch,
    risk_warnings,
    unsent_spool_warnings,
)
from neo.rules import DEFAULT_FILE, Rules, load_rules, rules_file
from neo.text.printable import printable

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ProxyConfig:
    settings: Settings
    rules: Rules
    environ: dict[str, str] = field(repr=False)

    def __str__(self) -> str:
        settings = self.settings
        where = f"pool {settings.pool}, store {settings.store.location}"
        if not settings.targets:
            return f"recording tagged requests ({where})"
        when = "while the fleet has picked this host, " if settings.needs_lease else ""
        targets = ", ".join(map(str, settings.targets))
        return f"{when}mirroring {settings.percentage:g}% of eligible requests to {targets} ({where})"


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
    """Keeps the last valid configuration. A broken rules file never keeps the env file from switching Neo off."""

    def __init__(self, env_file: Path | None) -> None:
        self.config: ProxyConfig | None = None
        """It is None while mirroring is off."""
        self.error: str | None = None
        self.logs_changes = True
        self._env_file = env_file
        self._environ: Mapping[str, str] = os.environ
        self._rules: Rules | None = None
        self._rules_file: Path | None = None
        self._loaded_versions = self._seen_versions = self._file_versions()
        self._load()
        for warning in [] if self.config else unsent_spool_warnings(self._environ):
            log.warning("%s", printable(warning))

    def refresh(self) -> bool:
        """Reload if a file has changed, and return whether it did. Call this about twice a second.

        A file is read only after it has stayed the same between two calls, so it is never read half written.
        """
        before, self._seen_versions = self._seen_versions, self._file_versions()
        if self._seen_versions != before or self._seen_versions == self._loaded_versions:
            return False
        self._loaded_versions = self._seen_versions
        self._load()
        return True

    def _file_versions(self) -> list[object]:
        return [_version(self._env_file), _version(self._rules_file or DEFAULT_FILE)]

    def _load(self) -> None:
        before = self.config
        errors = []
        settings, environ = (before.settings, before.environ) if before else (None, {})
        try:
            self._environ = fresh = read_environment(self._env_file)
            settings, environ = None if read_switch(fresh) == "false" else read_settings(fresh), fresh
        except Exception as error:
            errors.append(_error_message(error))
        rules_before = self._rules_file
        try:
            # A neo.toml that was deleted is an error, because its masking rules must not silently stop applying.
            self._rules_file = rules_file(None, self._environ) or self._rules_file
            if rules_before != self._rules_file:
                self._loaded_versions = self._seen_versions = [self._seen_versions[0], _version(self._rules_file)]
            if settings:
                self._rules = load_rules(self._rules_file, self._environ)
        except Exception as error:
            errors.append(_error_message(error))
        self.config = ProxyConfig(settings, self._rules, environ) if settings and self._rules else None
        self.error = errors[0] if errors else None
        if self.logs_changes:
            self._log_changes(before, errors)

    def _log_changes(self, before: ProxyConfig | None, errors: list[str]) -> None:
        outcome = "keeping the last good settings" if self.config else "traffic is passed on unmirrored"
        for error in errors:
            log.error("%s; %s", printable(error), outcome)
        if not errors or (self.config and self.config != before):
            log.info("%s", printable(str(self.config or "mirroring is off: traffic is only passed on")))
        known = risk_warnings(before.settings, before.environ) if before else []
        found = risk_warnings(self.config.settings, self.config.environ) if self.config else []
        for warning in (*misspelling_warnings(self._environ), *found):
            if warning not in known:
                log.warning("%s", printable(warning))


def _error_message(error: Exception) -> str:
    """Any exception becomes a message, because not even a bug in reading the settings may stop the proxy."""
    return str(error) if isinstance(error, NeoError) else f"cannot read the settings: {type(error).__name__}"


def _version(path: Path | None) -> object:
    try:
        status = path.stat() if path else None
    except (OSError, ValueError):
        return None
    return status and (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
