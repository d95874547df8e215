"""The users file and the quota folder, as they were when last good."""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from neo.errors import NeoError
from neo.files import MEGABYTE, read_text
from neo.grid.quota import HUB_ID_LENGTH, Hub, Quota, parse_quota
from neo.grid.session_counts import Tally, hub_tally, slot_tally
from neo.grid.users import Users, parse_users
from neo.text.printable import printable

FILE_LIMIT = 32 * MEGABYTE

log = logging.getLogger(__name__)
Parsed = TypeVar("Parsed")


class Configuration:
    """`reload` may run in a thread: it replaces each public value whole, and changes none in place."""

    def __init__(self, users_file: Path, quota_folder: Path, keep_removed_hubs: float) -> None:
        self._users_file, self._quota_folder, self._keep_removed_hubs = users_file, quota_folder, keep_removed_hubs
        self._stamps: dict[Path, object] = {}
        self._faults: dict[Path, str] = {}
        self._removed: dict[str, Hub] = {}
        self._last_used: dict[str, float] = {}
        self.users = Users({})
        self.quotas: dict[str, Quota] = {}
        self.hubs: dict[str, Hub] = {}
        self.capacities: dict[Tally, int] = {}
        """The largest `count` that any quota gives to each hub, and to each version on it."""
        self.faults: list[str] = []
        self.loaded_at = datetime.now(UTC)
        self._read_files()
        if users_file in self._faults or not self.quotas:
            raise NeoError("\n".join(self.faults) or f"{quota_folder} holds no quota: add USER.xml for each user")

    def hub_of(self, session_id: str) -> Hub | None:
        """A hub that an edit removed still serves its sessions, until they have fallen silent."""
        hub_id = session_id[:HUB_ID_LENGTH]
        return self.hubs.get(hub_id) or self._removed.get(hub_id)

    def note_use(self, hub: Hub) -> None:
        self._last_used[hub.id] = time.monotonic()

    def reload(self) -> None:
        known_faults, loaded_at = self.faults, self.loaded_at
        self._read_files()
        for fault in self.faults:
            if fault not in known_faults:
                log.error("%s. Its last good version stays in use", printable(fault))
        if self.loaded_at != loaded_at:
            log.info("reloaded: %s", self.summary())
        oldest = time.monotonic() - self._keep_removed_hubs
        self._removed = {hub_id: hub for hub_id, hub in self._removed.items() if self._last_used[hub_id] > oldest}

    def summary(self) -> str:
        return f"users: {len(self.users.names)}, quotas: {len(self.quotas)}, hubs: {len(self.hubs)}"

    def _read_files(self) -> None:
        if users := self._read_if_changed(self._users_file, parse_users):
            self.users, self.loaded_at = users, datetime.now(UTC)
        try:
            paths = sorted(path for path in self._quota_folder.iterdir() if _is_quota(path))
        except OSError as error:
            self._faults[self._quota_folder] = f"cannot list the quota folder {self._quota_folder}: {error.strerror}"
        else:
            self._read_quotas(paths)
        self.faults = list(self._faults.values())

    def _read_quotas(self, paths: list[Path]) -> None:
        present = {self._users_file, *paths}
        self._stamps = {path: stamp for path, stamp in self._stamps.items() if path in present}
        self._faults = {path: fault for path, fault in self._faults.items() if path in present}
        quotas = {}
        for path in paths:
            if quota := self._read_if_changed(path, parse_quota) or self.quotas.get(path.stem):
                quotas[path.stem] = quota
        if quotas != self.quotas:
            self._adopt(quotas)

    def _adopt(self, quotas: dict[str, Quota]) -> None:
        hubs: dict[str, Hub] = {}
        capacities: dict[Tally, int] = {}
        for quota in quotas.values():
            for offer in quota.offers:
                if offer.hub.username or offer.hub.id not in hubs:
                    hubs[offer.hub.id] = offer.hub
                for tally in (hub_tally(offer.hub), slot_tally(offer)):
                    capacities[tally] = max(capacities.get(tally, 0), offer.count)
        removed = {hub_id: hub for hub_id, hub in self.hubs.items() if hub_id not in hubs}
        for hub in removed.values():
            self.note_use(hub)
        self._removed = self._removed | removed
        self.hubs, self.capacities, self.quotas, self.loaded_at = hubs, capacities, quotas, datetime.now(UTC)

    def _read_if_changed(self, path: Path, parse: Callable[[str, str], Parsed]) -> Parsed | None:
        try:
            status = path.stat()
            stamp: object = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        except OSError as error:
            stamp = error.errno
        if self._stamps.get(path) == stamp:
            return None
        self._stamps[path] = stamp
        try:
            parsed = parse(read_text(path, FILE_LIMIT), str(path))
        except NeoError as error:
            self._faults[path] = str(error)
            return None
        self._faults.pop(path, None)
        return parsed


def check_files(users_file: Path, quota_folder: Path) -> list[str]:
    """A line for each thing that a user may have. Raises `NeoError` with every fault."""
    configuration = Configuration(users_file, quota_folder, keep_removed_hubs=0)
    if configuration.faults:
        raise NeoError("\n".join(configuration.faults))
    names, quotas = configuration.users.names, configuration.quotas
    lines = [f"{user}: {offer}" for user, quota in quotas.items() for offer in quota.offers]
    lines += [f"{user}: has a password, but no {user}.xml" for user in names if user not in quotas]
    lines += [f"{user}: has a quota, but no password" for user in sorted(quotas.keys() - set(names))]
    return [*lines, configuration.summary()]


def _is_quota(path: Path) -> bool:
    # Editors and macOS keep their own files beside it, under names with a leading dot.
    return path.suffix.lower() == ".xml" and not path.name.startswith(".")
