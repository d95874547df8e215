"""Compressed JSON Lines as a stream, in memory that does not depend on how far the data expands."""

import zlib
from collections.abc import Iterable, Iterator
from itertools import chain

import zstandard

from neo.files import MEGABYTE

LONGEST_LINE = 64 * MEGABYTE
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_GZIP_MAGIC = b"\x1f\x8b"
# Neither format lets this much input expand past 32 MB.
_STEP = 1024


class BrokenStream(ValueError):
    """The message continues a sentence about the data, such as "it ends too early"."""


class LineTooLong(BrokenStream):
    pass


def compress(data: bytes, level: int = 3) -> bytes:
    return zstandard.ZstdCompressor(level=level, write_checksum=True).compress(data)


def decompressed(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The content of gzip, zstd or plain data, told apart by the start of the first chunk."""
    chunks = iter(chunks)
    first = next(chunks, b"")
    if not first.startswith((ZSTD_MAGIC, _GZIP_MAGIC)):
        yield from chain([first], chunks)
        return
    zstd = zstandard.ZstdDecompressor(max_window_size=128 * MEGABYTE) if first.startswith(ZSTD_MAGIC) else None
    frame = None
    try:
        for chunk in chain([first], chunks):
            for start in range(0, len(chunk), _STEP):
                data = chunk[start : start + _STEP]
                while data:
                    frame = frame or (zstd.decompressobj() if zstd else zlib.decompressobj(zlib.MAX_WBITS | 16))
                    if content := frame.decompress(data):
                        yield content
                    data, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
    except (zstandard.ZstdError, zlib.error) as error:
        raise BrokenStream(f"its compressed data is corrupt ({error})") from error
    if frame is not None:
        raise BrokenStream("its compressed data ends too early")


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
                raise LineTooLong(f"a line is longer than {LONGEST_LINE // MEGABYTE} MB, the limit for one record")
    if begun:
        yield b"".join(begun)
