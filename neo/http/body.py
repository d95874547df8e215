"""A body as its reader meant it: without its content encoding, and as text where it is text."""

import codecs
import io
import re
import zlib
from collections.abc import Callable, Iterator

import brotli
import zstandard

from neo.record import Message

MAX_BODY_BYTES = 16 * 1024 * 1024
_MAX_CODINGS = 3
_META_BYTES = 10_000
_STEP = 256 * 1024

# The bytes that the MIME Sniffing standard takes as proof that something is not text.
_CONTROL_BYTES = bytes([*range(9), 0x0B, *range(0x0E, 0x1B), *range(0x1C, 0x20)])
_TEXT_TYPE = re.compile(r"^text/|json|xml$|script$|yaml$|urlencoded$|graphql$")
_BINARY_TYPE = re.compile(r"^(?:image|audio|video|font)/(?!svg)|pdf$|zip$|protobuf|grpc|msgpack|cbor|wasm$|postscript$")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]{1,40})""", re.IGNORECASE)
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NOT_CHARSETS = {"idna", "punycode", "raw-unicode-escape", "unicode-escape", "undefined", "charmap"}
# Servers and browsers mean the larger set by these labels.
_SUPERSETS = {"ascii": "cp1252", "iso8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}


class UnreadableBody(Exception):
    """The reason is a few fixed words, never a part of the message."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


def media_type(message: Message) -> str:
    """In lower case and without parameters, such as `text/html`. Empty if the message names none."""
    return (message.header("content-type") or "").partition(";")[0].strip().lower()


def read_body(message: Message) -> str | bytes:
    """Text, or the plain bytes of what is not text. A body that was decoded before is taken as it is."""
    if message.withheld is not None:
        raise UnreadableBody(message.withheld.reason)
    if not message.body_base64:
        return message.body or ""
    data = message.body_base64
    codings = [
        coding
        for name, value in message.headers
        if name.lower() == "content-encoding"
        for coding in value.lower().replace(",", " ").split()
        if coding not in ("identity", "none")
    ]
    if len(codings) > _MAX_CODINGS or any(coding not in _DECODERS for coding in codings):
        raise UnreadableBody("unknown encoding")
    if len(data) > MAX_BODY_BYTES:
        raise UnreadableBody("too large")
    for coding in reversed(codings):
        data = _decompressed(data, coding, message.cut)
    return _text_or_bytes(data, message) if data else ""


def _decompressed(data: bytes, coding: str, cut: bool) -> bytes:
    plain = bytearray()
    try:
        for piece in _DECODERS[coding](data):
            plain += piece
            if len(plain) > MAX_BODY_BYTES:
                raise UnreadableBody("too large")
    except (zlib.error, brotli.error, zstandard.ZstdError, EOFError) as error:
        if cut and plain and isinstance(error, EOFError):
            return bytes(plain)
        if data.startswith((b"\x1f\x8b", zstandard.FRAME_HEADER)):
            raise UnreadableBody("damaged encoding") from None
        return data  # Stored records and HAR files keep the header of a body that they hold decoded.
    return bytes(plain)


def _inflate(data: bytes, window_bits: int) -> Iterator[bytes]:
    """Every member in turn. Small reads keep a file of many tiny members linear."""
    source = io.BytesIO(data)
    stream = zlib.decompressobj(window_bits)
    pending = b""
    while pending := pending or source.read(4096):
        if stream.eof:
            stream = zlib.decompressobj(window_bits)
        yield stream.decompress(pending)
        pending = stream.unused_data
    if not stream.eof:
        raise EOFError


def _gzip(data: bytes) -> Iterator[bytes]:
    return _inflate(data, 16 + zlib.MAX_WBITS)


def _deflate(data: bytes) -> Iterator[bytes]:
    has_header = data[:1] != b"" and data[0] & 0x0F == 8 and int.from_bytes(data[:2]) % 31 == 0
    return _inflate(data, zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)


def _brotli(data: bytes) -> Iterator[bytes]:
    # Brotli 1.1, which mitmproxy 11 pins, cannot limit its output, and a dozen bytes can stand for 16 MB.
    stream = brotli.Decompressor()
    for start in range(0, len(data), 32):
        yield stream.process(data[start : start + 32])
    if not stream.is_finished():
        raise EOFError


def _zstd(data: bytes) -> Iterator[bytes]:
    reader = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True)
    while piece := reader.read(_STEP):
        yield piece


_DECODERS: dict[str, Callable[[bytes], Iterator[bytes]]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}


def _text_or_bytes(data: bytes, message: Message) -> str | bytes:
    kind = media_type(message)
    if _BINARY_TYPE.search(kind) or data.startswith(b"%PDF-"):
        return data
    is_text_type = _TEXT_TYPE.search(kind) is not None
    label = _charset_label(data, message, kind)
    charset = _codec(label)
    text = _decoded(data, charset or "utf-8", message.cut)
    if text is None:
        if label and not charset:
            raise UnreadableBody("unknown charset")
        if not (is_text_type or charset):
            return data
        # Stray bytes are spelled out, so that two of them still differ.
        text = data.decode(charset or "cp1252", "backslashreplace")
    narrow = text.encode(errors="replace") if charset and charset.startswith(("utf-16", "utf-32")) else data
    controls = len(narrow) - len(narrow.translate(None, _CONTROL_BYTES))
    return data if controls > (len(narrow) // 100 if is_text_type else 0) else text


def _decoded(data: bytes, charset: str, cut: bool) -> str | None:
    try:
        return data.decode(charset)
    except UnicodeDecodeError as error:
        ends_within_a_character = error.reason in ("unexpected end of data", "truncated data")
        return data[: error.start].decode(charset) if cut and ends_within_a_character else None


def _charset_label(data: bytes, message: Message, kind: str) -> str | None:
    for mark, charset in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return charset
    if named := _CHARSET.search(message.header("content-type") or ""):
        return named[1]
    if not kind.endswith(("html", "xml")) or data.isascii():
        return None
    declared = _meta_charset(data) if kind.endswith("html") else _xml_charset(data)
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    return "utf-8" if (declared or "").lower().startswith("utf-16") else declared


def _meta_charset(data: bytes) -> str | None:
    """The first `<meta>` that names a known charset, as a browser finds it: not in a comment or another tag."""
    from selectolax.lexbor import LexborHTMLParser

    last_mention = data[:_META_BYTES].lower().rfind(b"charset")
    for meta in LexborHTMLParser(data[: last_mention + 256].decode("latin-1")).css("meta"):
        label = meta.attributes.get("charset")
        if label is None and (meta.attributes.get("http-equiv") or "").lower() == "content-type":
            named = _CHARSET.search(meta.attributes.get("content") or "")
            label = named[1] if named else None
        if label and re.fullmatch(r"[\w.:-]{1,40}", label := label.strip()) and _codec(label):
            return label
    return None


def _xml_charset(data: bytes) -> str | None:
    from bs4.dammit import EncodingDetector

    return EncodingDetector.find_declared_encoding(data[:1024])


def _codec(label: str | None) -> str | None:
    try:
        name = codecs.lookup(label or "").name
        b"    ".decode(name, "ignore" if name not in _NOT_CHARSETS else "strict")  # Refuses `zlib` and its like.
    except (LookupError, ValueError):
        return None
    return None if name in _NOT_CHARSETS else _SUPERSETS.get(name, name)
