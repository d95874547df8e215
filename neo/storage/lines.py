"""Streams compressed JSON Lines. Memory use does not depend on how large the data is after decompression."""

import codecs
import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import zstandard
from w3lib.encoding import read_bom

from neo.errors import NeoError
from neo.files import MEGABYTE
from neo.http.compression import BrokenStream, decompressed

MAX_LINE_BYTES = 64 * MEGABYTE


def compress(data: bytes, level: int = 3) -> bytes:
    return zstandard.ZstdCompressor(level=level, write_checksum=True).compress(data)


def split_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield every line, including empty ones, without its line feed."""
    partial: list[bytes] = []
    length = 0
    for chunk in chunks:
        start = 0
        while (end := chunk.find(b"\n", start)) >= 0:
            yield b"".join([*partial, chunk[start:end]]) if partial else chunk[start:end]
            partial, length, start = [], 0, end + 1
        if start < len(chunk):
            partial.append(chunk[start:])
            length += len(chunk) - start
            if length > MAX_LINE_BYTES:
                raise BrokenStream(f"a line is longer than {MAX_LINE_BYTES // MEGABYTE} MB, the limit for one record")
    if partial:
        yield b"".join(partial)


def saved_lines(content: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the lines of a text file from any editor or system, without a BOM or line ends. UTF-16 becomes UTF-8."""
    chunks = iter(content)
    first = next(chunks, b"")
    content = chain([first], chunks)
    if (charset := read_bom(first)[0]) not in (None, "utf-8"):
        content = (text.encode() for text in codecs.iterdecode(content, str(charset), "replace"))
    for line in split_lines(content):
        yield from line.removeprefix(codecs.BOM_UTF8).rstrip(b"\r").split(b"\r")


def file_content(path: Path, progress: Callable[[int, int], None] | None = None) -> Iterator[bytes]:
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
