"""Streams compressed JSON Lines. Memory use does not depend on how large the data is after decompression."""

from collections.abc import Iterable, Iterator

import zstandard

from neo.files import MEGABYTE
from neo.http.compression import BrokenStream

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
