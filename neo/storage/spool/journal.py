"""A journal is one file of a spool. It holds JSON Lines of records and losses, appended as zstd frames.

A process that writes or uploads a journal holds its `flock`, which is released when the process ends. So any process
may upload an unlocked journal. The keys of its segments come from its file name, so uploading it twice is harmless.
"""

import contextlib
import fcntl
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import msgspec
import zstandard

from neo.http.compression import ZSTD_MAGIC
from neo.loss import Loss
from neo.mirror_id import is_id, minute_of
from neo.record import Side
from neo.storage.backends.folder import make_private_folder, sync_folder
from neo.storage.lines import split_lines
from neo.storage.segment_writer import Partition, SegmentBuffer

SUFFIX = ".journal.zst"


class _Line(msgspec.Struct):
    """A line holds a loss or a record. Only the fields that decide a record's segment are decoded."""

    id: str = ""
    side: Side = "BASE"
    pool: str = ""
    loss: Loss | None = None


_decode = msgspec.json.Decoder(_Line).decode


def encode_loss(loss: Loss) -> bytes:
    return msgspec.json.encode({"loss": loss})


class JournalWriter:
    def __init__(self, path: Path) -> None:
        make_private_folder(path.parent)
        while True:
            self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o600)
            try:
                fcntl.flock(self._descriptor, fcntl.LOCK_EX)
            except OSError:
                self.close()
                raise
            # Before it was locked, an uploader may have deleted the file as an empty leftover.
            if not self.is_deleted():
                break
            self.close()
        sync_folder(path.parent)
        self._size = 0
        self.content_bytes = 0

    def is_deleted(self) -> bool:
        return os.fstat(self._descriptor).st_nlink == 0

    def append(self, frame: bytes, content_bytes: int) -> None:
        """Write the whole frame durably, or raise OSError and leave the file as it was."""
        try:
            rest = memoryview(frame)
            while rest:
                rest = rest[os.write(self._descriptor, rest) :]
            os.fsync(self._descriptor)
        except OSError:
            with contextlib.suppress(OSError):
                os.ftruncate(self._descriptor, self._size)
            raise
        self._size += len(frame)
        self.content_bytes += content_bytes

    def close(self) -> None:
        with contextlib.suppress(OSError):
            os.close(self._descriptor)


def stat_files(folder: Path, suffix: str = SUFFIX) -> dict[Path, os.stat_result]:
    found = {}
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.endswith(suffix):
                with contextlib.suppress(OSError):
                    found[Path(entry.path)] = entry.stat()
    return found


@contextlib.contextmanager
def try_lock(path: Path) -> Iterator[BinaryIO | None]:
    """Open and lock the file. Yield None if another process holds the lock or has deleted the file."""
    with contextlib.ExitStack() as stack:
        try:
            file = stack.enter_context(path.open("rb"))
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            acquired = os.fstat(file.fileno()).st_nlink > 0
        except (FileNotFoundError, BlockingIOError):
            acquired = False
        yield file if acquired else None


class JournalContents:
    """Parses all readable frames of a journal. A crash may cut the last frame short, and a disk may damage any."""

    def __init__(self, data: bytes) -> None:
        self.buffers: defaultdict[Partition, SegmentBuffer] = defaultdict(SegmentBuffer)
        self.losses: list[Loss] = []
        self.damaged_frames = 0
        start = 0
        while 0 <= start < len(data):
            try:
                start = self._read_frame(data, start)
            except (zstandard.ZstdError, ValueError):
                self.damaged_frames += 1
                start = data.find(ZSTD_MAGIC, start + 1)

    def _read_frame(self, data: bytes, start: int) -> int:
        frame = zstandard.ZstdDecompressor().decompressobj()
        pieces = []
        while not frame.eof:
            chunk = data[start : start + 65536]
            if not chunk:
                raise ValueError("the frame ends too early")
            pieces.append(frame.decompress(chunk))
            start += len(chunk)
        for text in split_lines(pieces):
            line = _decode(text)
            if line.loss:
                self.losses.append(line.loss)
            elif is_id(line.id):
                self.buffers[Partition(line.side, line.pool, minute_of(line.id))].add(line.id, text)
            else:
                self.damaged_frames += 1
        return start - len(frame.unused_data)
