"""A recorder's sign of life in its spool, from which a successor learns that it was killed.

A killed process cannot count the records that it held. Without a loss in their place they would pass for dropped calls.
The file's `flock` ends with the process, and its time is the process's last.
"""

import contextlib
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from neo.loss import Loss
from neo.record import Side
from neo.storage.spool.journal import OpenJournal, claimed, files_in

_SUFFIX = ".watch"

Watched = tuple[str, Side, str]
"""A pool, a side and a host."""


class Watch:
    def __init__(self, folder: Path, writer: str) -> None:
        self._path = folder / f"{writer}{_SUFFIX}"
        self._file: OpenJournal | None = None
        self._noted: set[Watched] = set()

    def renew(self, watched: set[Watched]) -> None:
        """A disk that fails here also fails the records, which are counted."""
        with contextlib.suppress(OSError):
            if self._file and self._file.is_deleted():
                self.end()
            if new := watched - self._noted:
                self._file = self._file or OpenJournal(self._path)
                lines = msgspec.json.Encoder().encode_lines(new)
                self._file.append(lines, len(lines))
                self._noted |= new
            if self._file:
                os.utime(self._path)

    def end(self) -> None:
        if self._file:
            with contextlib.suppress(OSError):
                self._path.unlink()
            self._file.close()
        self._file, self._noted = None, set()


def killed_recorders(folder: Path) -> Iterator[tuple[str, list[Loss]]]:
    """Each one's name and losses. Its file is deleted once the caller comes back for the next."""
    for path in files_in(folder, _SUFFIX):
        with contextlib.suppress(OSError), claimed(path) as file:
            if file:
                minute = datetime.fromtimestamp(os.fstat(file.fileno()).st_mtime, UTC)
                yield path.stem, list(_losses(file.read(), minute))
                path.unlink()


def _losses(content: bytes, minute: datetime) -> Iterator[Loss]:
    for line in content.splitlines():
        with contextlib.suppress(ValueError):  # The kill may have torn the last line.
            pool, side, host = msgspec.json.decode(line, type=Watched)
            yield Loss(minute=minute, pool=pool, host=host, side=side, cause="recorder_killed", count=1)
