"""What the proxy runs with: the environment, the env file and the rules file, read again when they change."""

import io
import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from neo.errors import NeoError
from neo.files import MEGABYTE, read_text
from neo.mirroring.settings import Settings, misspelt_variables, read_settings, read_switch, risks, stranded_records
from neo.rules import DEFAULT_FILE, Rules, load_rules, rules_file
from neo.text.printable import printable

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Setup:
    settings: Settings
    rules: Rules
    environ: dict[str, str] = field(repr=False)

    def __str__(self) -> str:
        settings = self.settings
        place = f"pool {settings.pool}, store {settings.store.location}"
        if not settings.targets:
            return f"recording tagged requests ({place})"
        when = "while the fleet has picked this host, " if settings.by_lease else ""
        targets = ", ".join(map(str, settings.targets))
        return f"{when}mirroring {settings.percentage:g}% of eligible requests to {targets} ({place})"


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


class SetupWatch:
    """Holds the last good setup. Each file stands alone: a broken rules file does not block the off switch."""

    def __init__(self, env_file: Path | None) -> None:
        self.setup: Setup | None = None
        """None while mirroring is off."""
        self.fault: str | None = None
        self.logs = True
        self._env_file = env_file
        self._environ: Mapping[str, str] = os.environ
        self._rules: Rules | None = None
        self._rules_file: Path | None = None
        self._loaded = self._seen = self._look()
        self._load()
        for warning in [] if self.setup else stranded_records(self._environ):
            log.warning("%s", printable(warning))

    def refresh(self) -> bool:
        """Call about twice a second. A file is read once it has stood still between two calls: never half written."""
        before, self._seen = self._seen, self._look()
        if self._seen != before or self._seen == self._loaded:
            return False
        self._loaded = self._seen
        self._load()
        return True

    def _look(self) -> list[object]:
        return [_version(self._env_file), _version(self._rules_file or DEFAULT_FILE)]

    def _load(self) -> None:
        before = self.setup
        faults = []
        settings, environ = (before.settings, before.environ) if before else (None, {})
        try:
            self._environ = fresh = read_environment(self._env_file)
            settings, environ = None if read_switch(fresh) == "false" else read_settings(fresh), fresh
        except Exception as error:
            faults.append(_in_words(error))
        rules_before = self._rules_file
        try:
            # A neo.toml that has vanished is a fault: its masking rules must not lapse unnoticed.
            self._rules_file = rules_file(None, self._environ) or self._rules_file
            if rules_before != self._rules_file:
                self._loaded = self._seen = [self._seen[0], _version(self._rules_file)]
            if settings:
                self._rules = load_rules(self._rules_file, self._environ)
        except Exception as error:
            faults.append(_in_words(error))
        self.setup = Setup(settings, self._rules, environ) if settings and self._rules else None
        self.fault = faults[0] if faults else None
        if self.logs:
            self._announce(before, faults)

    def _announce(self, before: Setup | None, faults: list[str]) -> None:
        outcome = "keeping the last good settings" if self.setup else "traffic is passed on unmirrored"
        for fault in faults:
            log.error("%s; %s", printable(fault), outcome)
        if not faults or (self.setup and self.setup != before):
            log.info("%s", printable(str(self.setup or "mirroring is off: traffic is only passed on")))
        known = risks(before.settings, before.environ) if before else []
        found = risks(self.setup.settings, self.setup.environ) if self.setup else []
        for warning in (*misspelt_variables(self._environ), *found):
            if warning not in known:
                log.warning("%s", printable(warning))


def _in_words(error: Exception) -> str:
    """Not even a bug in reading the settings may end the proxy."""
    return str(error) if isinstance(error, NeoError) else f"cannot read the settings: {type(error).__name__}"


def _version(path: Path | None) -> object:
    try:
        status = path.stat() if path else None
    except (OSError, ValueError):
        return None
    return status and (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
