"""Loads and reloads the users file and the quota folder. A broken file keeps its last good version."""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from neo.errors import NeoError
from neo.files import MEGABYTE, read_text
from neo.grid.quota import HUB_ID_LENGTH, Hub, Quota, parse_quota
from neo.grid.session_counts import CountKey, hub_key, slot_key
from neo.grid.users import Users, parse_users
from neo.text.printable import printable

MAX_FILE_BYTES = 32 * MEGABYTE

log = logging.getLogger(__name__)
Parsed = TypeVar("Parsed")


class Configuration:
    """`reload` may run in a thread: it replaces each public value as a whole, and changes none in place."""

    def __init__(self, users_file: Path, quota_folder: Path, keep_removed_hubs: float) -> None:
        self._users_file, self._quota_folder, self._keep_removed_hubs = users_file, quota_folder, keep_removed_hubs
        self._file_versions: dict[Path, object] = {}
        self._errors: dict[Path, str] = {}
        self._removed_hubs: dict[str, Hub] = {}
        self._last_used: dict[str, float] = {}
        self.users = Users({})
        self.quotas: dict[str, Quota] = {}
        self.hubs: dict[str, Hub] = {}
        self.capacities: dict[CountKey, int] = {}
        """The capacity of a hub, or of a version on it, is the largest `count` that any quota gives it."""
        self.errors: list[str] = []
        self.loaded_at = datetime.now(UTC)
        self._read_files()
        if users_file in self._errors or not self.quotas:
            raise NeoError("\n".join(self.errors) or f"{quota_folder} holds no quota: add USER.xml for each user")

    def hub_for_session(self, session_id: str) -> Hub | None:
        """A hub that an edit removed is still found, until it has been idle for `keep_removed_hubs` seconds."""
        hub_id = session_id[:HUB_ID_LENGTH]
        return self.hubs.get(hub_id) or self._removed_hubs.get(hub_id)

    def record_use(self, hub: Hub) -> None:
        self._last_used[hub.id] = time.monotonic()

    def reload(self) -> None:
        known_errors, loaded_at = self.errors, self.loaded_at
        self._read_files()
        for error in self.errors:
            if error not in known_errors:
                log.error("%s. Its last good version stays in use", printable(error))
        if self.loaded_at != loaded_at:
            log.info("reloaded: %s", self.summary())
        oldest = time.monotonic() - self._keep_removed_hubs
        self._removed_hubs = {
            hub_id: hub for hub_id, hub in self._removed_hubs.items() if self._last_used[hub_id] > oldest
        }

    def summary(self) -> str:
        return f"users: {len(self.users.names)}, quotas: {len(self.quotas)}, hubs: {len(self.hubs)}"

    def _read_files(self) -> None:
        if users := self._read_if_changed(self._users_file, parse_users):
            self.users, self.loaded_at = users, datetime.now(UTC)
        try:
            paths = sorted(path for path in self._quota_folder.iterdir() if _is_quota_file(path))
        except OSError as error:
            self._errors[self._quota_folder] = f"cannot list the quota folder {self._quota_folder}: {error.strerror}"
        else:
            self._read_quotas(paths)
        self.errors = list(self._errors.values())

    def _read_quotas(self, paths: list[Path]) -> None:
        present = {self._users_file, *paths}
        self._file_versions = {path: version for path, version in self._file_versions.items() if path in present}
        self._errors = {path: error for path, error in self._errors.items() if path in present}
        quotas = {}
        for path in paths:
            if quota := self._read_if_changed(path, parse_quota) or self.quotas.get(path.stem):
                quotas[path.stem] = quota
        if quotas != self.quotas:
            self._apply_quotas(quotas)

    def _apply_quotas(self, quotas: dict[str, Quota]) -> None:
        hubs: dict[str, Hub] = {}
        capacities: dict[CountKey, int] = {}
        for quota in quotas.values():
            for offer in quota.offers:
                if offer.hub.username or offer.hub.id not in hubs:
                    hubs[offer.hub.id] = offer.hub
                for count_key in (hub_key(offer.hub), slot_key(offer)):
                    capacities[count_key] = max(capacities.get(count_key, 0), offer.count)
        removed = {hub_id: hub for hub_id, hub in self.hubs.items() if hub_id not in hubs}
        for hub in removed.values():
            self.record_use(hub)
        self._removed_hubs = self._removed_hubs | removed
        self.hubs, self.capacities, self.quotas, self.loaded_at = hubs, capacities, quotas, datetime.now(UTC)

    def _read_if_changed(self, path: Path, parse: Callable[[str, str], Parsed]) -> Parsed | None:
        try:
            status = path.stat()
            version: object = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        except OSError as error:
            version = error.errno
        if self._file_versions.get(path) == version:
            return None
        self._file_versions[path] = version
        try:
            parsed = parse(read_text(path, MAX_FILE_BYTES), str(path))
        except NeoError as error:
            self._errors[path] = str(error)
            return None
        self._errors.pop(path, None)
        return parsed


def check_files(users_file: Path, quota_folder: Path) -> list[str]:
    """Return the lines that `neo grid --check` prints, or raise a NeoError that lists every broken file."""
    configuration = Configuration(users_file, quota_folder, keep_removed_hubs=0)
    if configuration.errors:
        raise NeoError("\n".join(configuration.errors))
    names, quotas = configuration.users.names, configuration.quotas
    lines = [f"{user}: {offer}" for user, quota in quotas.items() for offer in quota.offers]
    lines += [f"{user}: has a password, but no {user}.xml" for user in names if user not in quotas]
    lines += [f"{user}: has a quota, but no password" for user in sorted(quotas.keys() - set(names))]
    return [*lines, configuration.summary()]


def _is_quota_file(path: Path) -> bool:
    # Editors and macOS put their own files in the folder, with names that start with a dot.
    return path.suffix.lower() == ".xml" and not path.name.startswith(".")
