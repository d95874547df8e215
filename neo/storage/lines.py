"""Compressed JSON Lines as a stream, in memory that does not depend on how far the data expands."""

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

LONGEST_LINE = 64 * MEGABYTE


def compress(data: bytes, level: int = 3) -> bytes:
    return zstandard.ZstdCompressor(level=level, write_checksum=True).compress(data)


def split_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Every line, empty ones too, without its line feed."""
    begun: list[bytes] = []
    length = 0
    for chunk in chunks:
        start = 0
        while (end := chunk.find(b"\n", start)) >= 0:
            yield b"".join([*begun, chunk[start:end]]) if begun else chunk[start:end]
            begun, length, start = [], 0, end + 1
        if start < len(chunk):
            begun.append(chunk[start:])
            length += len(chunk) - start
            if length > LONGEST_LINE:
                raise BrokenStream(f"a line is longer than {LONGEST_LINE // MEGABYTE} MB, the limit for one record")
    if begun:
        yield b"".join(begun)


def saved_lines(content: Iterable[bytes]) -> Iterator[bytes]:
    """The lines of text that any editor or system saved, without a BOM or line ends. UTF-16 becomes UTF-8."""
    chunks = iter(content)
    first = next(chunks, b"")
    content = chain([first], chunks)
    if (charset := read_bom(first)[0]) not in (None, "utf-8"):
        content = (text.encode() for text in codecs.iterdecode(content, str(charset), "replace"))
    for line in split_lines(content):
        yield from line.removeprefix(codecs.BOM_UTF8).rstrip(b"\r").split(b"\r")


def file_content(path: Path, progress: Callable[[int, int], None] | None = None) -> Iterator[bytes]:
    """Decompressed; `-` is standard input. `progress` hears of the kilobytes read, and of those in all."""

    def chunks() -> Iterator[bytes]:
        try:
            piped = str(path) == "-"
            with contextlib.nullcontext(sys.stdin.buffer) if piped else path.open("rb") as file:
                done, size = 0, 0 if piped else path.stat().st_size
                while chunk := file.read(MEGABYTE):
                    yield chunk
                    done += len(chunk)
                    if progress and size:
                        progress(done // 1024, max(done, size) // 1024)
        except OSError as error:
            raise NeoError(f"cannot read {path}: {error.strerror}") from error

    return decompressed(chunks())
