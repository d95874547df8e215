"""Streams a file that a user gives as input. It may be compressed, and may come from any editor or system."""

import codecs
import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from w3lib.encoding import read_bom

from neo.errors import NeoError
from neo.files import MEGABYTE
from neo.http.compression import BrokenStream, decompressed
from neo.storage.lines import split_lines


def text_lines(content: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the lines of a text file from any editor or system, without a BOM or line ends. UTF-16 becomes UTF-8."""
    chunks = iter(content)
    first = next(chunks, b"")
    content = chain([first], chunks)
    if (charset := read_bom(first)[0]) and charset != "utf-8":
        content = (text.encode() for text in codecs.iterdecode(content, charset, "replace"))
    for line in split_lines(content):
        yield from line.removeprefix(codecs.BOM_UTF8).rstrip(b"\r").split(b"\r")


def read_decompressed(path: Path, progress: Callable[[int, int], None] | None = None) -> Iterator[bytes]:
    """Yield the file's content, decompressed. The path `-` means standard input.

    `progress` is called with the kilobytes read so far and the total kilobytes.
    """

    def chunks() -> Iterator[bytes]:
        try:
            is_stdin = str(path) == "-"
            with contextlib.nullcontext(sys.stdin.buffer) if is_stdin else path.open("rb") as file:
                done, size = 0, 0 if is_stdin else path.stat().st_size
                while chunk := file.read(MEGABYTE):
                    yield chunk
                    done += len(chunk)
                    if progress and size:
                        progress(done // 1024, max(done, size) // 1024)
        except OSError as error:
            raise NeoError(f"cannot read {path}: {error.strerror}") from error

    return decompressed(chunks())


def read_start(path: Path, size: int) -> bytes:
    """Return the first `size` bytes of the file, after decompression."""
    content = Lookahead(read_decompressed(path))
    content.fill(size)
    if content.error and not content.buffer:
        raise NeoError(f"cannot read {path}: {content.error}")
    return content.take(size)


class Lookahead:
    """A window on a stream. Damaged compression ends the stream, so that what came before it can still be read."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.buffer = bytearray()
        self.error: str | None = None
        self._chunks = chunks

    def fill(self, size: int) -> bool:
        """Read until the buffer holds `size` bytes, and return whether the stream had that many."""
        try:
            while len(self.buffer) < size and (chunk := next(self._chunks, None)) is not None:
                self.buffer += chunk
        except BrokenStream as error:
            self.error = str(error)
        return len(self.buffer) >= size

    def take(self, size: int) -> bytes:
        with memoryview(self.buffer) as view:
            taken = bytes(view[:size])
        del self.buffer[:size]
        return taken
