"""A recorder keeps a marker file in its spool, so that the next process can tell that it was killed.

A killed process cannot count the records that it held in memory. Unless a loss is reported for them, they look like
calls that the application stopped making. The file's `flock` is released when the process ends, and its modification
time shows when the process was last alive.
"""

import contextlib
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from neo.loss import Loss
from neo.record import Side
from neo.storage.spool.journal import JournalWriter, stat_files, try_lock

_SUFFIX = ".watch"

RecorderId = tuple[str, Side, str]
"""A recorder is identified by its pool, side and host."""


class CrashMarker:
    def __init__(self, folder: Path, writer: str) -> None:
        self._path = folder / f"{writer}{_SUFFIX}"
        self._file: JournalWriter | None = None
        self._written: set[RecorderId] = set()

    def renew(self, recorders: set[RecorderId]) -> None:
        """Add any new recorders to the file, and update its modification time.

        Disk errors are ignored here: the same disk also fails to write the records, and those are counted.
        """
        with contextlib.suppress(OSError):
            if self._file and self._file.is_deleted():
                self.remove()
            if new := recorders - self._written:
                self._file = self._file or JournalWriter(self._path)
                lines = msgspec.json.Encoder().encode_lines(new)
                self._file.append(lines, len(lines))
                self._written |= new
            if self._file:
                os.utime(self._path)

    def remove(self) -> None:
        if self._file:
            with contextlib.suppress(OSError):
                self._path.unlink()
            self._file.close()
        self._file, self._written = None, set()


def find_killed_recorders(folder: Path) -> Iterator[tuple[str, list[Loss]]]:
    """Yield each killed process's writer id and losses. Its marker is deleted when the caller asks for the next."""
    for path in stat_files(folder, _SUFFIX):
        with contextlib.suppress(OSError), try_lock(path) as file:
            if file:
                minute = datetime.fromtimestamp(os.fstat(file.fileno()).st_mtime, UTC)
                yield path.stem, list(_parse_losses(file.read(), minute))
                path.unlink()


def _parse_losses(content: bytes, minute: datetime) -> Iterator[Loss]:
    for line in content.splitlines():
        with contextlib.suppress(ValueError):  # The kill may have cut the last line short.
            pool, side, host = msgspec.json.decode(line, type=RecorderId)
            yield Loss(minute=minute, pool=pool, host=host, side=side, cause="recorder_killed", count=1)
