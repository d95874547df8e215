"""Opens a HAR file and the bodies that Playwright saves beside it, in a folder or in a zip.

A HAR file may come from anybody, and its bodies are sent and stored. So no name in it may lead out of its own folder.
"""

import contextlib
import posixpath
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath

from neo.errors import NeoError
from neo.files import MEGABYTE, read_bytes
from neo.sources.input_file import Lookahead, read_decompressed, read_start

_MAX_BYTES = 512 * MEGABYTE
_OUTSIDE = "its _file is hidden, or outside the HAR file's folder"


class HarFolder:
    def __init__(self, read: Callable[[str, int], bytes | None], used_bytes: int) -> None:
        self._read = read
        self._free_bytes = _MAX_BYTES - used_bytes
        self._bodies: dict[str, bytes | None] = {}

    def read(self, name: str) -> bytes | None:
        """Return the body, or None if there is no such file. A name that is not allowed raises a ValueError."""
        relative = PurePosixPath(name.replace("\\", "/"))
        if relative.is_absolute() or any(part.startswith(".") for part in relative.parts):
            raise ValueError(_OUTSIDE)
        if (name := str(relative)) not in self._bodies:
            self._bodies[name] = body = self._read(name, self._free_bytes)
            self._free_bytes -= len(body or b"")
        return self._bodies[name]


def is_har_zip(path: Path) -> bool:
    if not _is_zip(path):
        return False
    with _open_zip(path) as archive:
        return bool(_har_names(archive))


@contextlib.contextmanager
def open_har(path: Path) -> Iterator[tuple[bytes, HarFolder]]:
    """Yield the HAR file's content and its folder."""
    if not _is_zip(path):
        content = Lookahead(read_decompressed(path))
        if content.fill(_MAX_BYTES + 1):
            raise _too_large(path)
        if content.error:
            raise NeoError(f"cannot read {path}: {content.error}")
        data = content.take(_MAX_BYTES)
        yield data, HarFolder(partial(_read_beside, path), len(data))
        return
    with _open_zip(path) as archive:
        if len(names := _har_names(archive)) != 1:
            raise NeoError(f"{path} holds {len(names)} HAR files, not one: unpack it, and give one of them")
        folder, name = posixpath.split(names[0])
        read = partial(_read_member, path, archive, folder)
        data = read(name, _MAX_BYTES) or b""
        yield data, HarFolder(read, len(data))


def _is_zip(path: Path) -> bool:
    return read_start(path, 4) == b"PK\x03\x04"


@contextlib.contextmanager
def _open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    # An encrypted member, or one with an unknown compression, raises a RuntimeError.
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise NeoError(f"cannot read the zip {path}: {error}") from error


def _har_names(archive: zipfile.ZipFile) -> list[str]:
    return [name for name in archive.namelist() if name.lower().endswith(".har") and not name.startswith("__MACOSX/")]


def _read_member(path: Path, archive: zipfile.ZipFile, folder: str, name: str, limit: int) -> bytes | None:
    try:
        member = archive.getinfo(posixpath.join(folder, name))
    except KeyError:
        return None
    if member.file_size > limit:
        raise _too_large(path)
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


def _read_beside(path: Path, name: str, limit: int) -> bytes | None:
    folder = path.parent.resolve()
    try:
        file = (folder / name).resolve()
        if not file.is_relative_to(folder):
            raise ValueError(_OUTSIDE)
        if not file.is_file():
            return None
    except (OSError, RuntimeError):  # The name is too long, or its links form a circle.
        return None
    if file.stat().st_size > limit:
        raise _too_large(path)
    return read_bytes(file, limit)


def _too_large(path: Path) -> NeoError:
    return NeoError(f"{path} holds more than {_MAX_BYTES // MEGABYTE} MB, the limit for a HAR file: split it")
