"""Decompresses data piece by piece, so that the caller can stop before a small input has filled the memory."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple, Protocol

import brotli
import zstandard

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_GZIP_MAGIC = b"\x1f\x8b"
_MAX_ZSTD_WINDOW = 128 * 1024 * 1024


class BrokenStream(ValueError):
    """The data cannot be read any further."""


class TruncatedStream(BrokenStream):
    """The data is valid so far, but its end is missing."""


class _Frame(Protocol):
    """The decompressor of one frame, with the interface of `zlib.decompressobj`."""

    @property
    def eof(self) -> bool: ...

    @property
    def unused_data(self) -> bytes: ...

    def decompress(self, data: bytes, /) -> bytes: ...


class _BrotliFrame:
    unused_data = b""

    def __init__(self) -> None:
        self._stream = brotli.Decompressor()

    @property
    def eof(self) -> bool:
        return bool(self._stream.is_finished())

    def decompress(self, data: bytes, /) -> bytes:
        return bytes(self._stream.process(data))


_OpenFrame = Callable[[], _Frame]


class _Coding(NamedTuple):
    open_stream: Callable[[bytes], _OpenFrame]
    """Takes the first bytes of a stream, and returns the function that opens each of its frames."""
    step: int
    """How many bytes to feed at once. Brotli and zstd cannot limit their output, so this is what bounds a piece."""


def has_zlib_header(start: bytes) -> bool:
    return start[0] & 0x0F == 8 and int.from_bytes(start[:2]) % 31 == 0


def _open_deflate(start: bytes) -> _OpenFrame:
    """Servers send `deflate` both with the zlib header (RFC 1950) and without it."""
    return partial(zlib.decompressobj, zlib.MAX_WBITS if has_zlib_header(start) else -zlib.MAX_WBITS)


def _open_zstd(start: bytes) -> _OpenFrame:
    """The frames share one context, which costs more to create than a small frame costs to read."""
    return zstandard.ZstdDecompressor(max_window_size=_MAX_ZSTD_WINDOW).decompressobj


_GZIP = _Coding(lambda start: partial(zlib.decompressobj, zlib.MAX_WBITS | 16), 4096)
CODINGS = {
    "gzip": _GZIP,
    "x-gzip": _GZIP,
    "deflate": _Coding(_open_deflate, 4096),
    "br": _Coding(lambda start: _BrotliFrame, 32),
    "zstd": _Coding(_open_zstd, 1024),
}
"""The supported codings, by their names in `Content-Encoding`."""


def decompress(chunks: Iterable[bytes], coding: str) -> Iterator[bytes]:
    """Yield the content of every frame in turn. Raises BrokenStream."""
    open_stream, step = CODINGS[coding]
    open_frame = None
    frame = None
    try:
        for chunk in chunks:
            for start in range(0, len(chunk), step):
                data = chunk[start : start + step]
                open_frame = open_frame or open_stream(data)
                while data:
                    frame = frame or open_frame()
                    if content := frame.decompress(data):
                        yield content
                    data, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
    except (zlib.error, brotli.error, zstandard.ZstdError) as error:
        raise BrokenStream(f"the compressed data is corrupt ({error})") from error
    if frame is not None:
        raise TruncatedStream("the compressed data ends too early")


def coding_of(data: bytes) -> str | None:
    """Return the coding whose magic number begins the data. Only gzip and zstd have one."""
    return "gzip" if data.startswith(_GZIP_MAGIC) else "zstd" if data.startswith(ZSTD_MAGIC) else None


def decompressed(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the content of a file that is gzip, zstd or not compressed."""
    chunks = iter(chunks)
    first = next(chunks, b"")
    chunks = chain([first], chunks)
    yield from decompress(chunks, coding) if (coding := coding_of(first)) else chunks
